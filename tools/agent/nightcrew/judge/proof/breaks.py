"""A break is a small fault that is put into new code on purpose, to learn whether a test notices it."""

import re
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise

from pygments.token import Comment, String

from nightcrew.judge.source import CodeFile
from nightcrew.model.evidence import BreakOutcome, BreakResult
from nightcrew.model.text import one_line

_COMMENT_MARKS = ("//", "#", "--")


class Rank(IntEnum):
    """Breaks are tried in this order. The earlier ones are harder for a real test to miss."""

    OPERATOR = 1
    """This is an operator, a comparison or a condition."""
    RESULT = 2
    """This is a returned value, or an `and` or an `or`."""
    STATEMENT = 3
    LOOP = 4
    """This break may keep a loop from ending."""
    CONSTANT = 5
    TEXT = 6


@dataclass(frozen=True)
class Break:
    """A break puts other code in place of a stretch of one file."""

    file: CodeFile
    line: int
    start: int
    end: int
    replacement: str
    rank: Rank
    is_fallback: bool = False
    """A weaker test would notice this break than one within it. So it is tried only if that one does not run."""

    @property
    def is_in_old_code(self) -> bool:
        """This is true if the change left this part of the line as it was."""
        with_neighbours = self.file.text[max(self.start - 3, self._lines_start) : min(self.end + 3, self._lines_end)]
        return self.file.was_there(self.line, with_neighbours)

    def holds(self, other: "Break") -> bool:
        """Say whether another break lies within the code that this one replaces."""
        return other.file is self.file and self.start <= other.start and other.end <= self.end

    def result(self, outcome: BreakOutcome) -> BreakResult:
        """Return this break as a task's evidence lists it."""
        return BreakResult(
            path=self.file.path,
            line=self.line,
            before=one_line(self._whole_lines),
            after=one_line(self._broken_lines) or "(removed)",
            outcome=outcome,
        )

    def broken_file(self, *, quoting: bool) -> bytes:
        """Return the file with the break. `quoting` keeps the sound code in a comment, for tests that search for it."""
        return self._file_with(self._broken_lines + (self._quotation if quoting else ""))

    def respaced_file(self) -> bytes:
        """Return the file with other text at the place of the break, but with the same behaviour."""
        lines = self._whole_lines
        first_word = self._lines_end - len(lines.lstrip())
        within = (token for token in self.file.tokens if first_word < token.start < self._lines_end)
        spaces = [token.start for token in within if token.text == " " and String not in token.kind.split()]
        edges = [self._lines_start, *spaces, self._lines_end]
        return self._file_with(" ".join(self.file.text[start:end] for start, end in pairwise(edges)) + self._quotation)

    @property
    def _lines_start(self) -> int:
        return self.file.text.rfind("\n", 0, self.start) + 1

    @property
    def _lines_end(self) -> int:
        line_break = re.compile(r"\r?\n|\Z").search(self.file.text, self.end)
        assert line_break
        return line_break.start()

    @property
    def _whole_lines(self) -> str:
        return self.file.text[self._lines_start : self._lines_end]

    @property
    def _broken_lines(self) -> str:
        text = self.file.text
        return text[self._lines_start : self.start] + self.replacement + text[self.end : self._lines_end]

    @property
    def _quotation(self) -> str:
        """This is the sound code as a comment for the end of its line. It is empty where no comment can stand."""
        sound = self._whole_lines
        quoted = " ".join(sound.split())
        for mark in _COMMENT_MARKS:
            commented = CodeFile(
                self.file.path, self._text_with(f"{sound}  {mark} {quoted}"), frozenset(), self.file.lexer
            )
            at_mark = next(token for token in reversed(commented.tokens) if token.start <= self._lines_end + 2)
            if Comment in at_mark.kind.split() and not sound.endswith("\\"):
                return f"  {mark} {quoted}"
        return ""

    def _text_with(self, lines: str) -> str:
        return self.file.text[: self._lines_start] + lines + self.file.text[self._lines_end :]

    def _file_with(self, lines: str) -> bytes:
        return self._text_with(lines).encode(errors="surrogateescape")
