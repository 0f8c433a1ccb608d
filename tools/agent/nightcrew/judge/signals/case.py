"""This module defines a case: a place where source picks out an input by its literal value."""

from dataclasses import dataclass
from functools import cached_property

from nightcrew.judge.signals.atoms import NULL, Atoms, Values
from nightcrew.judge.signals.constants import ENDS, value_end

ARROWS = frozenset({":", "=>", "->"})
"""One of these leads from a key or a condition to its answer."""
MOST_ALTERNATIVES = 50
"""No more keys than this are read that lead to one answer."""

_ENDS_ANSWER = frozenset({":", "else", "end", "if", "as", *ENDS})


@dataclass(frozen=True)
class Case:
    """A case is a comparison with literals, or an entry of a table or a switch, with the answer that it leads to."""

    line: int
    last_line: int
    key: tuple[Values, ...]
    """The input is compared with each of these."""
    answer: Values | None
    """This is None unless the case leads straight to a value that is written out."""
    subject: str
    """Cases that are alternatives to each other have the same subject, such as the name that they compare."""
    is_entry: bool = False
    """This is true in a table or a switch."""

    @cached_property
    def key_values(self) -> Values:
        """These are all the literals that the input is compared with."""
        return tuple(value for part in self.key for value in part)

    @property
    def values(self) -> Values:
        """These are the literals of the key and of the answer."""
        return self.key_values + (self.answer or ())


def answer_after(atoms: Atoms, connector: int) -> tuple[Values | None, int]:
    """Return the value that follows a condition or a key, and its last line. `connector` is the place between them."""
    no_answer = (None, atoms[min(connector, len(atoms) - 1)].line)
    if atoms.text(connector) in (";", ",", "else"):
        return no_answer
    place = atoms.skip(connector, "\n", "?", "then", *ARROWS)
    if atoms.text(place) == "{" and not value_end(atoms, place):
        place = atoms.skip(place + 1, "\n")
    if atoms.text(place) in ("return", "print", "yield"):
        place += 1
    elif atoms.text(connector) == "\n":
        return no_answer
    elif atoms.is_name(place) and atoms.text(place + 1) == "=":
        place += 2

    is_returned = atoms.text(place - 1) == "return"
    end = value_end(atoms, place)
    while end and is_returned and atoms.text(end) == ",":
        end = value_end(atoms, end + 1)
    if not end or atoms.text(end) not in _ENDS_ANSWER:
        return no_answer
    values = atoms.values(place, end)
    if values[1:] and values[-1] == NULL:
        # Go returns `nil` beside an answer, to say that there was no error.
        values = values[:-1]
    return values, atoms[min(end, len(atoms)) - 1].line
