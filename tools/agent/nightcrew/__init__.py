"""nightcrew turns a backlog into checked commits. These modules are internal: use the command line."""

__version__ = "0.1.0"
