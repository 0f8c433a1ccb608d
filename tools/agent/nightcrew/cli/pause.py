"""This module defines `nightcrew pause`."""

import click

from nightcrew.cli import arguments, options
from nightcrew.cli.terminal import Terminal
from nightcrew.flows.project import Access
from nightcrew.flows.steer import tasks as steer
from nightcrew.model.text import listed


@click.command("pause")
@arguments.component
@click.option("--reason", default="", metavar="TEXT", help="Shown to whoever meets the pause.")
@options.local
@options.json
@click.pass_obj
def command(terminal: Terminal, component: str | None, reason: str, local: bool) -> None:
    """Stop all runners from taking tasks.

    Holds for COMPONENT, or for all, until `nightcrew resume`. Workers finish the tasks that they have. Later runs
    and plans exit 3 without starting an agent.

    \b
    Example:
      nightcrew pause --reason "Release freeze"
    """
    project = options.project(terminal, Access(local=local, online=True))
    names = project.components.select(component)
    running = [str(ref) for ref in steer.pause(project, names, reason)]
    if terminal.wants_json:
        terminal.json({"paused": names, "running": running})
        return
    terminal.say(f"Paused {listed(names)}. `nightcrew resume` lets work go on.")
    if running:
        terminal.say(f"Workers will first finish {listed(running)}.")
