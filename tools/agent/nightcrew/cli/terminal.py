"""All that nightcrew prints passes through here, where secrets are masked and text stays text."""

import json
import re
import shutil
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from io import TextIOWrapper
from typing import NamedTuple, TextIO

import click

from nightcrew.model.secrets import Secrets
from nightcrew.model.text import plain

# A CI runner obeys `::name::` at the start of a line, and `##[name]` anywhere.
_WORKFLOW_COMMAND = re.compile(r"(?m)(^[^\S\n]*:)(?=:)|(##)(?=\[)")
_ESCAPED_IN_JSON = re.compile(r"[\x7f-\x9f\u2028\u2029\ud800-\udfff]|#(?=#\[)")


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

    def is_screen(self, stream: TextIO) -> bool:
        return stream.isatty() and self.environ.get("TERM") != "dumb"

    def safe(self, text: str) -> str:
        return _WORKFLOW_COMMAND.sub(r"\1\2 ", self.secrets.mask(plain(text)))

    def say(self, *parts: Part) -> None:
        self._write(sys.stdout, self._line(parts, sys.stdout))

    def log(self, *parts: Part) -> None:
        self._write(sys.stderr, self._line(parts, sys.stderr))

    def warn(self, message: str) -> None:
        self.log(Styled("warning: ", "yellow"), message)

    def fail(self, message: str, exit_code: int) -> int:
        self.log(Styled("error: ", "red"), message)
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
