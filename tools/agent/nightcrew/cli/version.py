"""This module defines `nightcrew version`."""

import click

from nightcrew import __version__
from nightcrew.cli import options
from nightcrew.cli.terminal import Terminal
from nightcrew.flows.project import Access
from nightcrew.model.document import FORMAT_VERSION
from nightcrew.model.reading import TooNew
from nightcrew.system.git.repository import NotARepository


@click.command("version")
@options.local
@options.json
@click.pass_obj
def command(terminal: Terminal, local: bool) -> None:
    """Show the program's version, and the data's.

    \b
    Example:
      nightcrew version
    """
    data_format = _data_format(terminal, local=local)
    if terminal.wants_json:
        terminal.json({"version": __version__, "format": FORMAT_VERSION, "data_format": data_format})
        return
    terminal.say(f"nightcrew {__version__}, which writes format {FORMAT_VERSION}")
    if data_format is None:
        terminal.say("data: none here")
    elif data_format < FORMAT_VERSION:
        terminal.say(f"data: format {data_format:g}. `nightcrew upgrade`, or the next write, migrates it")
    elif data_format > FORMAT_VERSION:
        terminal.say(f"data: format {data_format:g}. Upgrade nightcrew")
    else:
        terminal.say(f"data: format {data_format:g}")


def _data_format(terminal: Terminal, *, local: bool) -> float | None:
    """Return the oldest format among the stored files, or one that is too new, or None if there are no files."""
    try:
        state = options.project(terminal, Access(local=local)).sync.view()
    except TooNew as error:
        return error.version
    except NotARepository:
        return None
    if not state.components:
        return None
    return min(state.outdated.values(), default=FORMAT_VERSION)
