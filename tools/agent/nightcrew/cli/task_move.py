"""This module defines `nightcrew task move`."""

import click

from nightcrew.cli import arguments, options
from nightcrew.cli.terminal import Terminal
from nightcrew.flows.project import Access
from nightcrew.model.text import counted


@click.command()
@click.argument("old")
@click.argument("new", shell_complete=arguments.complete_component)
@options.local
@options.json
@click.pass_obj
def move(terminal: Terminal, old: str, new: str, local: bool) -> None:
    """Move the tasks of a former component.

    After the component OLD was renamed or removed in the config, this gives its tasks, goals and specs to the
    component NEW. Their ids stay, unless NEW has them already, and the tasks that depend on them follow.

    \b
    Example:
      nightcrew task move web site
    """
    from nightcrew.flows.steer.moving import move_tasks  # It is slow to import, and seldom needed.

    project = options.project(terminal, Access(local=local, online=True))
    new_refs = move_tasks(project, old, new)
    if terminal.wants_json:
        terminal.json({"moved": [{"from": str(ref), "to": str(moved)} for ref, moved in new_refs.items()]})
        return
    terminal.say(f"Moved {counted(len(new_refs), 'task')} from {old} to {project.components.named(new).name}.")
    for ref, moved in new_refs.items():
        if moved.id != ref.id:
            terminal.say(f"  {ref} is now {moved}, since its id was taken.")
