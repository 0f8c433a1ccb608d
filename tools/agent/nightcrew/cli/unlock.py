"""`nightcrew unlock`"""

import click

from nightcrew.cli import arguments, options
from nightcrew.cli.terminal import Terminal
from nightcrew.flows.project import Access
from nightcrew.flows.steer import tasks as steer


@click.command("unlock")
@click.argument("name", metavar="[COMPONENT|ID]", required=False, shell_complete=arguments.tasks)
@options.local
@options.json
@click.pass_obj
def command(terminal: Terminal, name: str | None, local: bool) -> None:
    """Free stuck claims and locks.

    Frees one task's claim, those of a component, or all. The tasks are ready again, at no cost in attempts. A
    holder that still lives lands nothing.

    \b
    Example:
      nightcrew unlock web-3
    """
    freed = steer.unlock(options.project(terminal, Access(local=local, online=True)), name)
    if terminal.wants_json:
        listed = [{"component": ref.component, "id": ref.id, "holder": lease.holder.name} for ref, lease in freed]
        terminal.json({"freed": listed})
        return
    for ref, lease in freed:
        terminal.say(f"Freed {ref}, which {lease.holder.name} held.")
    if not freed:
        terminal.say("Nothing was held.")
