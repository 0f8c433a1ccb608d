"""This module gives a steady id to each test whose name holds a random value, such as a uuid or the time.

No pattern tells a random number from a fixed one, so it goes by two runs on the same code: a name that only one of
them has is random.
"""

import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from nightcrew.judge.reports.report import Case, Report

_PLACEHOLDER = "…"
_TOKEN = re.compile(r"[^\W_]+|.")
# Two times or two uuids may start or end alike by chance, so the numbers next to a difference are a part of it.
_NUMBERS_AT_END = re.compile(r"(?<![^\W_])(?:(?=[^\W_]*\d)[^\W_]+(?:[-:./+ ]|, |$))+$")
_NUMBERS_AT_START = re.compile(r"(?:[-:./+ ](?=[^\W_]*\d)[^\W_]+)+")
_LIKE_A_NUMBER = re.compile(r"\d|^[a-f]+$", re.I)
# Tests that share an id are numbered in this order, so that one more failure or skip shows as that.
_OUTCOMES = ("failed", "passed", "skipped")


class _Shape(NamedTuple):
    """A shape is the steady start and end of an id that is random in between."""

    start: str
    end: str
    holds_number: bool

    def fits(self, test_id: str) -> bool:
        """Say whether an id has this shape."""
        if not test_id.startswith(self.start) or not test_id.endswith(self.end):
            return False
        value = test_id.removeprefix(self.start).removesuffix(self.end)
        return not self.holds_number or bool(_LIKE_A_NUMBER.search(value))


@dataclass(frozen=True)
class RandomNames:
    """This is what two runs of a suite on the same code have shown of its random names."""

    steady_ids: frozenset[str] = frozenset()
    shapes: tuple[_Shape, ...] = ()

    @classmethod
    def between(cls, first: Report, second: Report) -> Self:
        """Compare two reports of the same code."""
        first = first.as_written
        only_second = [_TOKEN.findall(test_id) for test_id in second.cases if test_id not in first.cases]
        if not only_second:
            return cls()
        shapes: list[_Shape] = []
        for test_id in first.cases:
            if test_id not in second.cases and not any(shape.fits(test_id) for shape in shapes):
                shapes.append(_shape_of(test_id, only_second))
        # The most exact shape that fits is the test's own.
        shapes.sort(key=lambda shape: len(shape.start + shape.end), reverse=True)
        return cls(frozenset(first.cases.keys() & second.cases.keys()), tuple(shapes))

    def steadied(self, report: Report) -> Report:
        """Return the report with a placeholder for each random value."""
        report = report.as_written
        if not self.shapes:
            return report
        cases = {}
        times_seen = Counter[str]()
        for test_id, case in sorted(report.cases.items(), key=lambda item: _OUTCOMES.index(item[1].outcome)):
            shape = next((shape for shape in self.shapes if shape.fits(test_id)), None)
            if shape is None or test_id in self.steady_ids:
                cases[test_id] = case
                continue
            steady_id = shape.start + _PLACEHOLDER + shape.end
            times_seen[steady_id] += 1
            number = f" #{times_seen[steady_id]}" if times_seen[steady_id] > 1 else ""
            cases[steady_id + number] = _renamed(case, steady_id)
        return replace(report, cases=cases, original=report)


def _shape_of(test_id: str, counterparts: list[list[str]]) -> _Shape:
    """Return what an id shares with the most similar of the other run's, which are given as tokens."""
    tokens = _TOKEN.findall(test_id)
    shared = [_shared_ends(tokens, counterpart) for counterpart in counterparts]
    start, end = max(shared, key=lambda ends: len("".join(ends)))
    value = test_id.removeprefix(start).removesuffix(end)
    # A parameter may be anything, and no other test's name could be taken for it.
    is_parameter = "[" in start
    holds_number = not is_parameter and any(word.isdecimal() or _is_hex(word) for word in _TOKEN.findall(value))
    return _Shape(start, end, holds_number)


def _is_hex(word: str) -> bool:
    return bool(re.fullmatch(r"(0x)?[\da-f]{6,}", word, re.I))


def _shared_ends(tokens: list[str], others: list[str]) -> tuple[str, str]:
    """Return the text with which two ids both start, and that with which they both end."""
    first_tokens = _shared_start(tokens, others)
    rest = slice(len(first_tokens), None)
    last_tokens = _shared_start(tokens[rest][::-1], others[rest][::-1])
    start = _NUMBERS_AT_END.sub("", "".join(first_tokens))
    end = "".join(reversed(last_tokens))
    numbers = _NUMBERS_AT_START.match(end)
    if numbers:
        end = end[numbers.end() :]
    return start, end


def _shared_start(tokens: list[str], others: list[str]) -> list[str]:
    shared = []
    for token, other in zip(tokens, others, strict=False):
        if token != other:
            break
        shared.append(token)
    return shared


def _renamed(case: Case, steady_id: str) -> Case:
    if steady_id.startswith(f"{case.group}::"):
        return case._replace(name=steady_id.removeprefix(f"{case.group}::"))
    group, _, name = steady_id.rpartition("::")
    return case._replace(group=group, name=name)
