"""This package is the only code that starts a process."""
