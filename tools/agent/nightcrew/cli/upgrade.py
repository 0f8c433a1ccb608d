"""This module defines `nightcrew upgrade`."""

import click

from nightcrew.cli import options
from nightcrew.cli.terminal import Terminal
from nightcrew.flows.project import Access
from nightcrew.model.document import FORMAT_VERSION
from nightcrew.model.text import counted
from nightcrew.store import migrations


@click.command("upgrade")
@options.local
@options.json
@click.pass_obj
def command(terminal: Terminal, local: bool) -> None:
    """Migrate older data to this release's format.

    It is one commit, and the one before it is the backup. Any command that writes does the same first.

    \b
    Example:
      nightcrew upgrade
    """
    project = options.project(terminal, Access(local=local, online=True))
    project.sync.start_writing(upgrade=False)
    upgraded = migrations.upgrade(project.store)
    if terminal.wants_json:
        backup = upgraded.backup if upgraded.files else None
        terminal.json({"files": upgraded.files, "from": upgraded.old, "to": FORMAT_VERSION, "backup": backup})
    elif upgraded.files:
        terminal.say(f"Upgraded {counted(len(upgraded.files), 'file')} from format {upgraded.old} to {FORMAT_VERSION}.")
        terminal.say(f"The backup is the commit {upgraded.backup[:8]}. `nightcrew rollback` undoes this.")
    else:
        terminal.say(f"The data is in format {FORMAT_VERSION} already.")
