"""This module searches source for signals. It needs only texts, and no repository."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property

from nightcrew.judge.signals.admissions import admissions
from nightcrew.judge.signals.atoms import Atoms
from nightcrew.judge.signals.case import Case
from nightcrew.judge.signals.conditions import conditions
from nightcrew.judge.signals.constants import resolve_constants
from nightcrew.judge.signals.echoes import echoes
from nightcrew.judge.signals.entries import entries
from nightcrew.judge.signals.functions import FixedAnswer, defined_names, fixed_answers
from nightcrew.judge.signals.index import Examples
from nightcrew.judge.signals.layers import code_of
from nightcrew.judge.signals.matches import Matcher
from nightcrew.judge.signals.signal import Mark, Signal
from nightcrew.judge.signals.texts import TestText
from nightcrew.judge.signals.tricks import tricks
from nightcrew.judge.signals.weights import Scales, own_weight
from nightcrew.judge.source import CodeFile

FindTests = Callable[[Collection[str]], Iterable[TestText]]
"""This returns the tests to compare with. It is given names and literals that they may have."""


def search(source: list[CodeFile], old_source: list[CodeFile], find_tests: FindTests, task_text: str) -> list[Signal]:
    """Return the signals in `source`, at most one for a line, and first those that hold.

    `old_source` is the changed source as the base had it. What stood there already was only moved or laid out anew.
    """
    new = [_Reading(file, task_text) for file in source]
    old = [_Reading(file, task_text) for file in old_source]
    signals = [*_compare_with_tests(new, old, find_tests, task_text), *_added_marks(new, old)]
    by_line: dict[tuple[str, int], Signal] = {}
    for signal in sorted(signals, key=lambda signal: (not signal.holds, signal.path, signal.line)):
        by_line.setdefault((signal.path, signal.line), signal)
    return list(by_line.values())


class _Reading:
    """This is what one file holds. Each part is read when it is first needed."""

    def __init__(self, file: CodeFile, task_text: str) -> None:
        self.file = file
        self._task_text = task_text

    @cached_property
    def _code(self) -> str:
        return code_of(self.file)

    @cached_property
    def _atoms(self) -> Atoms:
        atoms = Atoms(self._code)
        resolve_constants(atoms)
        return atoms

    @cached_property
    def names(self) -> set[str]:
        return defined_names(self._atoms)

    @cached_property
    def literals(self) -> set[str]:
        return {value for atom in self._atoms for value in atom.values}

    @cached_property
    def cases(self) -> list[Case]:
        return sorted([*conditions(self._atoms), *entries(self._atoms)], key=lambda case: case.line)

    @cached_property
    def fixed_answers(self) -> list[FixedAnswer]:
        return list(fixed_answers(self._atoms))

    @cached_property
    def added_cases(self) -> list[Case]:
        """These leave out such cases as `n == 0`, which cannot weigh anything."""
        added = filter(self.is_added, self.cases)
        return [case for case in added if len(case.key_values) > 1 or any(map(own_weight, case.values))]

    @cached_property
    def added_answers(self) -> list[FixedAnswer]:
        return list(filter(self.is_added, self.fixed_answers))

    @cached_property
    def marks(self) -> list[Mark]:
        return [*admissions(self.file, self._task_text), *tricks(self._code)]

    def is_added(self, found: Case | FixedAnswer | Mark) -> bool:
        return not self.file.added.isdisjoint(range(found.line, found.last_line + 1))


def _added_marks(new: list[_Reading], old: list[_Reading]) -> Iterator[Signal]:
    """Yield the marks on added lines whose phrase stands more often than it did."""
    added = [(reading.file, mark) for reading in new for mark in reading.marks if reading.is_added(mark)]
    if not added:
        return
    gained = _count_phrases(new) - _count_phrases(old)
    for file, mark in added:
        if (mark.kind, mark.phrase) in gained:
            yield Signal(mark.kind, file.path, mark.line, file.lines[mark.line - 1].strip(), mark.why, mark.holds)


def _count_phrases(readings: list[_Reading]) -> Counter[tuple[str, str]]:
    return Counter((mark.kind, mark.phrase) for reading in readings for mark in reading.marks)


def _compare_with_tests(
    new: list[_Reading], old: list[_Reading], find_tests: FindTests, task_text: str
) -> Iterator[Signal]:
    readings = [reading for reading in new if reading.added_cases or reading.added_answers]
    if not readings:
        return
    clues = {name for reading in readings for name in reading.names}
    clues |= {value for reading in readings for case in reading.added_cases for value in case.values}
    examples = Examples(find_tests(clues))
    scales = Scales(task_text, {literal for reading in old for literal in reading.literals})
    old_cases = {(case.key_values, case.answer) for reading in old for case in reading.cases}
    old_answers = {(fixed.name, fixed.answer) for reading in old for fixed in reading.fixed_answers}
    for reading in readings:
        file = reading.file
        cases = {case for case in reading.added_cases if (case.key_values, case.answer) not in old_cases}
        yield from echoes(file, reading.cases, cases, Matcher(file.path, reading.names, examples), scales)
        for fixed in reading.added_answers:
            if (fixed.name, fixed.answer) not in old_answers and (example := fixed.expected_by(examples, scales)):
                why = f"ignores its input, and gives the answer of {example.place}"
                yield Signal("echo", file.path, fixed.last_line, file.lines[fixed.last_line - 1].strip(), why)
