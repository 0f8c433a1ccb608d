"""This module defines `nightcrew statuses`."""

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
    statuses = [(status, meaning, BY_HAND.get(status, ())) for status, meaning in MEANINGS.items()]
    if terminal.wants_json:
        objects = [{"status": status, "meaning": meaning, "moves": moves} for status, meaning, moves in statuses]
        terminal.json({"statuses": objects})
        return
    rows: list[list[Part]] = [[Styled(heading, "bold") for heading in ("Status", "Meaning", "By hand, to")]]
    for status, meaning, moves in statuses:
        rows.append([status, meaning, ", ".join(moves) or "-"])
    terminal.table(rows)
