"""`nightcrew version`"""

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
    stored: float | None = None
    try:
        state = options.project(terminal, Access(local=local)).sync.view()
        stored = min(state.outdated.values(), default=FORMAT_VERSION) if state.components else None
    except TooNew as error:
        stored = error.version
    except NotARepository:
        pass
    if terminal.wants_json:
        terminal.json({"version": __version__, "format": FORMAT_VERSION, "data_format": stored})
        return
    terminal.say(f"nightcrew {__version__}, which writes format {FORMAT_VERSION}")
    if stored is None:
        terminal.say("data: none here")
    else:
        advice = ". `nightcrew upgrade`, or the next write, migrates it" if stored < FORMAT_VERSION else ""
        terminal.say(f"data: format {stored:g}", advice, ". Upgrade nightcrew" * (stored > FORMAT_VERSION))
