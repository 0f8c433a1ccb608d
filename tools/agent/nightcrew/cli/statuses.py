"""`nightcrew statuses`"""

import click

from nightcrew.cli import options
from nightcrew.cli.styles import Part, Styled
from nightcrew.cli.terminal import Terminal
from nightcrew.model.moves import BY_HAND, MEANINGS


@click.command("statuses")
@options.json
@click.pass_obj
def command(terminal: Terminal) -> None:
    """List the statuses, and the moves that you may make by hand.

    \b
    Example:
      nightcrew statuses
    """
    table = [(status, meaning, BY_HAND.get(status, ())) for status, meaning in MEANINGS.items()]
    if terminal.wants_json:
        terminal.json({"statuses": [dict(zip(("status", "meaning", "moves"), row, strict=True)) for row in table]})
        return
    heading: list[Part] = [Styled(word, "bold") for word in ("Status", "Meaning", "By hand, to")]
    terminal.table([heading, *([status, meaning, ", ".join(moves) or "-"] for status, meaning, moves in table)])
