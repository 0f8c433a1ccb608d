"""All that nightcrew prints passes through here, where secrets are masked and text stays text."""

import json
import re
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from io import TextIOWrapper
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

    def is_screen(self, stream: TextIO) -> bool:
        # Some runners give a step a terminal, and then store all that is drawn on it.
        return stream.isatty() and self.environ.get("TERM") != "dumb" and not self.environ.get("GITHUB_ACTIONS")

    def safe(self, text: str) -> str:
        return _WORKFLOW_COMMAND.sub(r"\1\2 ", self.secrets.mask(plain(text)))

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
        with self.collecting() as texts:
            yield
        lines = "\n".join(texts).split("\n")
        self._write(sys.stdout, "\n".join(lines[: max(count, 3)]))
        if len(lines) > max(count, 3):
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
        text = self.secrets.mask(json.dumps(value, ensure_ascii=False, indent=2, default=str))
        self._write(sys.stdout, _ESCAPED_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", text))

    def table(self, rows: Sequence[Sequence[Part]], indent: str = "", *, cut: bool = True) -> None:
        """Aligned columns. On a screen the last one is cut to fit; elsewhere nothing is."""
        cells = [[self._cell(part) for part in row] for row in rows]
        widths = [max(_width(cell.text) for cell in column) for column in zip(*cells, strict=True)][:-1]
        room = max(20, shutil.get_terminal_size().columns - len(indent) - sum(widths) - 2 * len(widths))
        screen, paints = self.is_screen(sys.stdout), self._paints(sys.stdout)
        lines = []
        for *first, last in cells:
            if screen and cut:
                last = Styled(self.fitted(last.text, room), last.style)
            gaps = (" " * (width + 2 - _width(cell.text)) for cell, width in zip(first, widths, strict=True))
            painted = (_paint(cell) if paints else cell.text for cell in (*first, last))
            lines.append((indent + "".join(text + next(gaps, "") for text in painted)).rstrip())
        if lines:
            self._write(sys.stdout, "\n".join(lines))

    def write_job_summary(self) -> None:
        """In CI, repeat the results where the forge shows them on the run's page."""
        if (path := self.environ.get("GITHUB_STEP_SUMMARY")) and self._results:
            with suppress(OSError), Path(path).open("a", encoding="utf-8") as file:
                file.write(fenced(head("\n".join(self._results), _LONGEST_SUMMARY)) + "\n")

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
