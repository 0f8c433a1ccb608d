"""This module reads line coverage from LCOV or Cobertura XML."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from nightcrew.judge.reports.files import parse_xml, read_text
from nightcrew.judge.reports.report import Unreadable

# In LCOV, SF:PATH starts a file, and DA:LINE,HITS counts the hits of one of its lines.
_LCOV = re.compile(r"(?mi)^[ \t]*(?:SF:(?P<file>.*)|DA: ?(?P<line>\d+), ?(?P<hits>[^,\n]+))")
_LCOV_LAST_LINES = ("end_of_record", "#", "tn:")
# This matches the start of a number above zero, however it is written: 3, 0.5 or 1e+06.
_ABOVE_ZERO = re.compile(r"[0.]*[1-9]")

_Line = tuple[str, str, str]
"""A line is given by its file, its number and its hits, each as the report wrote it."""


class Coverage(NamedTuple):
    """Coverage says how many lines the tests ran, of all the lines that could run."""

    covered: int
    total: int

    @property
    def percent(self) -> float:
        """The percentage is rounded down to one decimal, so that 100% means every line."""
        per_mille = 1000 * self.covered // self.total
        return per_mille / 10

    def __str__(self) -> str:
        return f"{self.percent:.1f}% ({self.covered:,} of {self.total:,} lines)"


def read_coverage(path: Path) -> Coverage:
    """Read a coverage file of either format, or raise `Unreadable`."""
    text = read_text(path)
    lines = _cobertura_lines(text) if text.startswith("<") else _lcov_lines(text)
    # A file may be listed several times, so lines are merged, and the stated totals left alone.
    is_covered_by_file: dict[str, dict[str, bool]] = {}
    for file, number, hits in lines:
        is_covered = is_covered_by_file.setdefault(file, {})
        if _ABOVE_ZERO.match(hits.strip()):
            is_covered[number] = True
        else:
            is_covered.setdefault(number, False)
    if not is_covered_by_file:
        raise Unreadable("lists no lines, or is neither LCOV nor Cobertura XML")
    flags = [flag for is_covered in is_covered_by_file.values() for flag in is_covered.values()]
    return Coverage(covered=flags.count(True), total=len(flags))


def _lcov_lines(text: str) -> Iterator[_Line]:
    last_line = text.rpartition("\n")[2].strip().lower()
    if _LCOV.search(text) and not last_line.startswith(_LCOV_LAST_LINES):
        raise Unreadable("is cut off")
    file = ""
    for match in _LCOV.finditer(text):
        if match["line"]:
            yield file, match["line"], match["hits"]
        else:
            file = match["file"].strip()


def _cobertura_lines(text: str) -> Iterator[_Line]:
    for class_element in parse_xml(text).iter("class"):
        file = class_element.get("filename") or class_element.get("name", "")
        for line in class_element.iterfind("lines/line"):
            yield file, line.get("number", ""), line.get("hits", "")
