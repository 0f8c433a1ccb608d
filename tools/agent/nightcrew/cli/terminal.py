"""All that nightcrew prints passes through here, where secrets are masked and text stays text."""

import json
import re
import shutil
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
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

    def is_screen(self, stream: TextIO) -> bool:
        # Some runners give a step a terminal, and then store all that is drawn on it.
        return stream.isatty() and self.environ.get("TERM") != "dumb" and not self.environ.get("GITHUB_ACTIONS")

    def safe(self, text: str) -> str:
        return _WORKFLOW_COMMAND.sub(r"\1\2 ", self.secrets.mask(plain(text)))

    def say(self, *parts: Part) -> None:
        self._write(sys.stdout, self._line(parts, sys.stdout))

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

    def table(self, rows: Sequence[Sequence[Part]], indent: str = "") -> None:
        """Aligned columns. On a screen the last one is cut to fit; elsewhere nothing is."""
        from rich.cells import cell_len, set_cell_size

        cells = [[self._cell(part) for part in row] for row in rows]
        widths = [max(cell_len(cell.text) for cell in column) for column in zip(*cells, strict=True)][:-1]
        room = max(20, shutil.get_terminal_size().columns - len(indent) - sum(widths) - 2 * len(widths))
        screen, paints = self.is_screen(sys.stdout), self._paints(sys.stdout)
        lines = []
        for *first, last in cells:
            if screen and cell_len(last.text) > room:
                last = Styled(set_cell_size(last.text, room - 1) + "…", last.style)
            gaps = (" " * (width + 2 - cell_len(cell.text)) for cell, width in zip(first, widths, strict=True))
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
        if stream is sys.stdout:
            self._results.append(text)
        # A closed pipe or a full log disk must not stop a run.
        with suppress(OSError):
            stream.write(text + "\n")
            stream.flush()


def _styled(part: Part) -> Styled:
    return part if isinstance(part, Styled) else Styled(part, "")


def _paint(part: Styled) -> str:
    text, style = part
    if not text or not style:
        return text
    colour = None if style in ("bold", "dim") else style
    return click.style(text, fg=colour, bold=style == "bold" or None, dim=style == "dim" or None)
