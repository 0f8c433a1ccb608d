"""This module defines what the search for source that was written to the test finds."""

from dataclasses import dataclass
from typing import Literal

from nightcrew.model.text import one_line

Kind = Literal["echo", "input", "admission", "runner", "caller", "equality"]

_LONGEST_TEXT = 120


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
        return one_line(f"{self.path}:{self.line} {self.why}: `{one_line(self.text, _LONGEST_TEXT)}`", limit=600)
