"""This module finds the example in the tests that a case in source repeats most closely."""

import posixpath
from collections import Counter
from dataclasses import dataclass

from nightcrew.judge.signals.atoms import FALSE, TRUE, Values
from nightcrew.judge.signals.case import Case
from nightcrew.judge.signals.examples import Example
from nightcrew.judge.signals.index import Examples
from nightcrew.judge.signals.texts import VERIFY


@dataclass(frozen=True)
class Match:
    """A match is a case, with an example whose input it compares with."""

    case: Case
    example: Example
    is_echo: bool
    """This is true if the case gives the example's answer too."""
    is_whole: bool
    """This is true if the case compares with all of the example's input."""
    is_near: bool
    """This is true if the example seems to be a test of the file that has the case."""

    @property
    def values(self) -> Values:
        """These are the literals that the case shares with the example."""
        return self.case.values if self.is_echo else self.case.key_values


@dataclass(frozen=True)
class Matcher:
    """A matcher compares the cases of one source file with the examples."""

    path: str
    names: set[str]
    """The file defines these names."""
    examples: Examples

    def best_match(self, case: Case) -> Match | None:
        """Return the closest match of a case, or None if no test has its key as input."""
        matches = filter(None, (self._match(case, example) for example in self.examples.holding(case.key_values)))
        return max(matches, key=lambda match: (match.is_echo, match.is_near, match.is_whole), default=None)

    def _match(self, case: Case, example: Example) -> Match | None:
        key = Counter(case.key_values)
        inputs, is_echo = self._inputs(case, example)
        given = Counter(value for item in inputs for value in item)
        is_whole = key == given
        has_whole_items = all(part in inputs for part in case.key)
        if is_whole or has_whole_items or (is_echo and key <= given):
            return Match(case, example, is_echo, is_whole, self._is_near(example))
        return None

    def _inputs(self, case: Case, example: Example) -> tuple[list[Values], bool]:
        """Return the example's inputs, and whether it expects the case's answer for them."""
        items = example.items
        calls_source = example.callee in self.names
        # A test of a yes or a no often has no literal for it, as in `assert not f(2)`.
        if example.callee and (case.answer in example.expected or case.answer in ((TRUE,), (FALSE,), ())):
            return items, True
        # A row has its answer after its input, and so has the call of a test's own helper.
        if not calls_source and case.answer and case.answer in items[1:]:
            after_answer = items[::-1].index(case.answer)
            return items[: -after_answer - 1], True
        return (items if example.callee else items[:-1]), False

    def _is_near(self, example: Example) -> bool:
        test = example.test
        if example.callee in self.names or test.path == VERIFY:
            return True
        if example.callee and not example.is_helper:
            return False
        folder, name = posixpath.split(self.path)
        stem = name.partition(".")[0]
        return test.is_changed or posixpath.dirname(test.path) == folder or stem in example.names or stem in test.path
