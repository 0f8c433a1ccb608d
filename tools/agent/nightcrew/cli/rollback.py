"""This module defines `nightcrew rollback`."""

import click

from nightcrew.cli import options
from nightcrew.cli.terminal import Terminal
from nightcrew.flows.project import Access
from nightcrew.store import migrations


@click.command("rollback")
@options.local
@options.json
@click.pass_obj
def command(terminal: Terminal, local: bool) -> None:
    """Undo the last upgrade or import.

    It makes a new commit, and refuses if that would lose later work.

    \b
    Example:
      nightcrew rollback
    """
    project = options.project(terminal, Access(local=local, online=True))
    project.sync.start_writing(upgrade=False)
    undone = migrations.roll_back(project.store)
    if terminal.wants_json:
        terminal.json({"undone": undone, "commit": project.store.last_known_tip().state})
    else:
        terminal.say(f"Rolled back: {undone}")
