"""This module defines what the search for source that was written to the test finds."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from nightcrew.model.text import one_line

Kind = Literal["echo", "input", "admission", "runner", "caller", "equality"]

_LONGEST_TEXT = 120
_LONGEST_LINE = 600


@dataclass(frozen=True)
class Signal:
    """A signal is an added source line that seems to be written to a test."""

    kind: Kind
    path: str
    line: int
    text: str
    """This is the source line."""
    why: str
    """This phrase tells a person what the line does."""
    holds: bool = True
    """A weak signal holds no work, and is only shown to the reviewer."""

    def __str__(self) -> str:
        return one_line(f"{self.path}:{self.line} {self.why}: `{one_line(self.text, _LONGEST_TEXT)}`", _LONGEST_LINE)


class Mark(NamedTuple):
    """A mark is a phrase in a file that is a signal by itself, if the change added it."""

    kind: Kind
    line: int
    last_line: int
    why: str
    holds: bool = True
    phrase: str = ""
    """Marks of one kind with the same phrase may be one mark that has moved."""
