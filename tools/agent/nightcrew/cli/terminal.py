"""All that nightcrew prints passes through here, where secrets are masked and text stays text."""

import json
import math
import re
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from io import TextIOWrapper
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple, TextIO

import click

from nightcrew.model.secrets import Secrets
from nightcrew.model.text import fenced, head, plain

# A CI runner obeys `::name::` at the start of a line, and `##[name]` anywhere.
_WORKFLOW_COMMAND = re.compile(r"(?m)(^[^\S\n]*:)(?=:)|(##)(?=\[)")
_ESCAPED_IN_JSON = re.compile(r"[\x7f-\x9f\u2028\u2029\ud800-\udfff]|#(?=#\[)")
_LONGEST_SUMMARY = 200_000


class Styled(NamedTuple):
    text: str
    style: str
    """bold, dim, or a colour."""


Part = str | Styled


class Terminal:
    def __init__(self, environ: Mapping[str, str]) -> None:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors="replace")
        self.environ = environ
        self.secrets = Secrets()
        self.wants_json = False
        self._results: list[str] = []
        self._collected: list[str] | None = None

    @property
    def is_interactive(self) -> bool:
        """Whether a question may be asked."""
        return sys.stdin is not None and sys.stdin.isatty() and self.is_screen(sys.stdout) and not self.wants_json

    @property
    def is_narrow(self) -> bool:
        return self.is_screen(sys.stdout) and shutil.get_terminal_size().columns < 100

    def is_screen(self, stream: TextIO) -> bool:
        # Some runners give a step a terminal, and then store all that is drawn on it.
        return stream.isatty() and self.environ.get("TERM") != "dumb" and not self.environ.get("GITHUB_ACTIONS")

    def safe(self, text: str) -> str:
        text = self.secrets.mask(plain(text))
        return _WORKFLOW_COMMAND.sub(r"\1\2 ", text) if "::" in text or "##[" in text else text

    def say(self, *parts: Part) -> None:
        self._write(sys.stdout, self._line(parts, sys.stdout))

    def line(self, *parts: Part) -> None:
        """One line, whatever the parts hold. On a screen the last one is cut to fit."""
        *first, (text, style) = map(_styled, parts)
        if self.is_screen(sys.stdout):
            room = shutil.get_terminal_size().columns - sum(_width(self.safe(each.text)) for each in first)
            text = self.fitted(text, max(20, room))
        self.say(*first, self._cell(Styled(text, style)))

    def fitted(self, text: str, room: int) -> str:
        """One safe line of at most that many cells."""
        from rich.cells import set_cell_size

        text = re.sub(r"[\n\t]", " ", self.safe(text))
        return text if _width(text) <= room else set_cell_size(text, room - 1) + "…"

    @contextmanager
    def collecting(self) -> Iterator[list[str]]:
        """Have results gathered, and not printed."""
        self._collected = []
        try:
            yield self._collected
        finally:
            self._collected = None

    @contextmanager
    def at_most(self, count: int, otherwise: str) -> Iterator[None]:
        """Results are cut to that many rows of the screen."""
        with self.collecting() as texts:
            yield
        lines = "\n".join(texts).split("\n")
        columns = shutil.get_terminal_size().columns
        rows = accumulate(max(1, math.ceil(_width(plain(line)) / columns)) for line in lines)
        shown = sum(row <= max(count, 3) for row in rows)
        self._write(sys.stdout, "\n".join(lines[:shown]))
        if shown < len(lines):
            self.say(Styled(f"… {otherwise}", "dim"))

    def log(self, *parts: Part) -> None:
        self._write(sys.stderr, self._line(parts, sys.stderr))

    def warn(self, message: str) -> None:
        self.log(Styled("warning: ", "yellow"), message)

    def error(self, message: str, label: str = "error") -> None:
        self.log(Styled(f"{label}: ", "red"), message)
        self._results.append(self.safe(f"{label}: {message}"))

    def fail(self, message: str, exit_code: int) -> int:
        self.error(message)
        if self.wants_json:
            self.json({"error": message, "exit_code": exit_code})
        return exit_code

    def json(self, value: Mapping[str, object]) -> None:
        # Indenting takes Python five times as long, and only people need it.
        indent = 2 if self.is_screen(sys.stdout) else None
        text = self.secrets.mask(json.dumps(value, ensure_ascii=False, indent=indent, default=str))
        self._write(sys.stdout, _ESCAPED_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", text))

    def table(self, rows: Sequence[Sequence[Part]], indent: str = "", *, cut: bool = True) -> None:
        """Aligned columns. On a screen the last one is cut to fit; elsewhere nothing is."""
        if not rows:
            return
        columns = list(zip(*rows, strict=True))
        texts = list(map(self._texts, columns))
        sizes = [list(map(_width, column)) for column in texts[:-1]]
        widths = [max(column) + 2 for column in sizes]
        if cut and self.is_screen(sys.stdout):
            room = max(10, shutil.get_terminal_size().columns - len(indent) - sum(widths))
            texts[-1] = [self.fitted(text, room) for text in texts[-1]]
        if self._paints(sys.stdout):
            texts = [
                [_paint(Styled(text, _styled(part).style)) for text, part in zip(*pair, strict=True)]
                for pair in zip(texts, columns, strict=True)
            ]
        for number, width in enumerate(widths):
            texts[number] = [t + " " * (width - size) for t, size in zip(texts[number], sizes[number], strict=True)]
        self._write(sys.stdout, "\n".join((indent + "".join(row)).rstrip() for row in zip(*texts, strict=True)))

    def write_job_summary(self) -> None:
        """In CI, repeat the results where the forge shows them on the run's page."""
        if (path := self.environ.get("GITHUB_STEP_SUMMARY")) and self._results:
            with suppress(OSError), Path(path).open("a", encoding="utf-8") as file:
                file.write(fenced(head("\n".join(self._results), _LONGEST_SUMMARY)) + "\n")

    def _texts(self, column: Sequence[Part]) -> list[str]:
        """One look at a whole column is far quicker than one at each cell, and most need no change."""
        texts = [part if isinstance(part, str) else part.text for part in column]
        whole = " ".join(filter(None, texts))
        return texts if "::" not in whole and self._cell(whole).text == whole else [self._cell(t).text for t in texts]

    def _cell(self, part: Part) -> Styled:
        text, style = _styled(part)
        return Styled(self.safe(" ".join(self.secrets.mask(text).split())), style)

    def _line(self, parts: Sequence[Part], stream: TextIO) -> str:
        pieces = list(map(_styled, parts))
        if self._paints(stream):
            return "".join(_paint(Styled(self.safe(text), style)) for text, style in pieces)
        return self.safe("".join(text for text, _ in pieces))

    def _paints(self, stream: TextIO) -> bool:
        return self.is_screen(stream) and not self.environ.get("NO_COLOR")

    def _write(self, stream: TextIO, text: str) -> None:
        if stream is sys.stdout and self._collected is not None:
            self._collected.append(text)
            return
        if stream is sys.stdout and self.environ.get("GITHUB_STEP_SUMMARY"):
            self._results.append(text)
        # A closed pipe or a full log disk must not stop a run.
        with suppress(OSError):
            stream.write(text + "\n")
            stream.flush()


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _styled(part: Part) -> Styled:
    return part if isinstance(part, Styled) else Styled(part, "")


def _paint(part: Styled) -> str:
    text, style = part
    if not text or not style:
        return text
    colour = None if style in ("bold", "dim") else style
    return click.style(text, fg=colour, bold=style == "bold" or None, dim=style == "dim" or None)
