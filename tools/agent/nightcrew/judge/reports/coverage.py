"""Line coverage, from LCOV or Cobertura XML."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from nightcrew.judge.reports.files import parse_xml, read_text
from nightcrew.judge.reports.report import Unreadable

_LCOV = re.compile(r"(?mi)^[ \t]*(?:SF:(?P<file>.*)|DA: ?(?P<line>\d+), ?(?P<hits>[^,\n]+))")

_Line = tuple[str, str, str]
"""File, number and hits."""


class Coverage(NamedTuple):
    covered: int
    total: int

    @property
    def percent(self) -> float:
        # Rounded down, so that 100% means every line.
        return 1000 * self.covered // self.total / 10

    def __str__(self) -> str:
        return f"{self.percent:.1f}% ({self.covered:,} of {self.total:,} lines)"


def read_coverage(path: Path) -> Coverage:
    text = read_text(path)
    # A file may be listed several times, so lines are merged, and the stated totals left alone.
    lines: dict[str, dict[str, bool]] = {}
    for file, number, hits in _cobertura(text) if text.startswith("<") else _lcov(text):
        seen = lines.setdefault(file, {})
        seen[number] = seen.get(number, False) or bool(re.match(r"[0.]*[1-9]", hits.strip()))
    if not lines:
        raise Unreadable("lists no lines, or is neither LCOV nor Cobertura XML")
    return Coverage(sum(sum(each.values()) for each in lines.values()), sum(map(len, lines.values())))


def _lcov(text: str) -> Iterator[_Line]:
    if _LCOV.search(text) and not text.rpartition("\n")[2].strip().lower().startswith(("end_of_record", "#", "tn:")):
        raise Unreadable("is cut off")
    file = ""
    for match in _LCOV.finditer(text):
        if match["line"]:
            yield file, match["line"], match["hits"]
        else:
            file = match["file"].strip()


def _cobertura(text: str) -> Iterator[_Line]:
    for each in parse_xml(text).iter("class"):
        for line in each.iterfind("lines/line"):
            yield each.get("filename") or each.get("name", ""), line.get("number", ""), line.get("hits", "")
