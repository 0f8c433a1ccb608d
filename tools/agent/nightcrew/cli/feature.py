"""This module defines `nightcrew feature`, which has the subcommands of `nightcrew task`."""

import click

from nightcrew.cli import task

command = click.Group(
    "feature",
    task.command.commands,
    help="""Another name for `task`.

\b
Example:
  nightcrew feature status feature_001 --set in_progress
""",
)
