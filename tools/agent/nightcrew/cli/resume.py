"""This module defines `nightcrew resume`."""

import click

from nightcrew.cli import arguments, options
from nightcrew.cli.terminal import Terminal
from nightcrew.flows.project import Access
from nightcrew.flows.steer import tasks as steer
from nightcrew.model.text import listed


@click.command("resume")
@arguments.component
@options.local
@options.json
@click.pass_obj
def command(terminal: Terminal, component: str | None, local: bool) -> None:
    """End a pause.

    Yours, or that of a spent quota. It starts no run. One that was started with --wait carries on by itself.

    \b
    Example:
      nightcrew resume && nightcrew run
    """
    project = options.project(terminal, Access(local=local, online=True))
    resumed = steer.resume(project, project.components.select(component))
    if terminal.wants_json:
        terminal.json({"resumed": resumed})
    elif resumed:
        terminal.say(f"Resumed {listed(resumed)}. Next: `nightcrew run`.")
    else:
        terminal.say("Nothing was paused.")
