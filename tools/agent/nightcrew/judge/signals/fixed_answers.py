"""This module finds functions that ignore their input, and always give the answer that a test expects."""

from collections.abc import Iterator
from typing import NamedTuple

from nightcrew.judge.signals.atoms import Atoms, Values
from nightcrew.judge.signals.case import answer_after
from nightcrew.judge.signals.constants import KEYWORDS
from nightcrew.judge.signals.examples import Example, Examples
from nightcrew.judge.signals.weights import SOME, Scales

_BODY_STARTS = (":", "{", "=>")
_NOT_FUNCTIONS = frozenset({"while", "for", "switch", "catch", "except", "with", *KEYWORDS})
_LONGEST_RESULT_TYPE = 10


class FixedAnswer(NamedTuple):
    """This is a function that has parameters, and whose body starts by returning a literal."""

    name: str
    answer: Values
    line: int
    last_line: int

    def expected_by(self, examples: Examples, scales: Scales) -> Example | None:
        """Return an example that gives the function an input and expects its answer, unless that weighs little."""
        if scales.weigh(self.answer) < SOME:
            return None
        calls = examples.calling(self.name)
        return next((example for example in calls if example.items and self.answer in example.expected), None)


def fixed_answers(atoms: Atoms) -> Iterator[FixedAnswer]:
    """Yield the functions that take an input and return a literal at once."""
    for place, atom in enumerate(atoms):
        if atom.text != "(" or atom.partner <= place + 1:
            continue
        # In JavaScript, a function is often assigned to its name.
        name = atoms.skip(place - 1, "=", "function", "async", step=-1)
        body = _body(atoms, atom.partner + 1)
        if body and atoms.is_name(name) and atoms.text(name) not in _NOT_FUNCTIONS:
            answer, last_line = answer_after(atoms, body)
            is_assignment = atoms.text(atoms.skip(body + 1, "\n", "{") + 1) == "="
            if answer and not is_assignment:
                yield FixedAnswer(atoms.text(name), answer, atoms[name].line, last_line)


def _body(atoms: Atoms, start: int) -> int | None:
    """Return the place where a function's body starts, given the place after its parameters."""
    places = []
    for place in range(start, start + _LONGEST_RESULT_TYPE):
        if atoms.text(place) in ("\n", ";", "return", "?", "==", "&&", "||", "and", "or", "."):
            break
        if atoms.text(place) in _BODY_STARTS:
            places.append(place)
        if atoms.text(place) in ("{", "=>"):
            break
    # TypeScript has a colon before the type of the result.
    return places[-1] if places else None
