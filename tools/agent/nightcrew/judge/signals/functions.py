"""This module finds what source defines, and the functions among that which ignore their input."""

from collections.abc import Iterator
from typing import NamedTuple

from nightcrew.judge.signals.atoms import Atoms, Values
from nightcrew.judge.signals.case import answer_after
from nightcrew.judge.signals.constants import KEYWORDS
from nightcrew.judge.signals.examples import Example
from nightcrew.judge.signals.index import Examples
from nightcrew.judge.signals.weights import SOME, Scales

_DEFINING_WORDS = frozenset({"def", "function", "func", "fn", "fun", "class", "const", "default"})
_BODY_STARTS = (":", "{", "=>")
_NOT_IN_DEFINITIONS = frozenset({"while", "for", "switch", "match", "catch", "except", "with", "?", "|", *KEYWORDS})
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


def defined_names(atoms: Atoms) -> set[str]:
    """Return the names of the functions and classes in a file, and of all that it assigns."""
    names = {atoms.text(name) for name, _, _ in _functions(atoms)}
    for place, atom in enumerate(atoms):
        if atom.kind == "name" and (atoms.text(place - 1) in _DEFINING_WORDS or atoms.text(place + 1) in ("=", ":")):
            names.add(atom.text)
    return names


def fixed_answers(atoms: Atoms) -> Iterator[FixedAnswer]:
    """Yield the functions that take an input and return a literal at once."""
    for name, has_parameters, body in _functions(atoms):
        answer, last_line = answer_after(atoms, body)
        is_assignment = atoms.text(atoms.skip(body + 1, "\n", "{") + 1) == "="
        if has_parameters and answer and not is_assignment:
            yield FixedAnswer(atoms.text(name), answer, atoms[name].line, last_line)


def _functions(atoms: Atoms) -> Iterator[tuple[int, bool, int]]:
    """Yield the place of each function's name, whether it has parameters, and the place of its body."""
    for place, atom in enumerate(atoms):
        if atom.text != "(" or atom.partner < place:
            continue
        # In JavaScript, a function is often assigned to its name.
        name = atoms.skip(place - 1, "=", "function", "async", step=-1)
        body = _body(atoms, atom.partner + 1)
        if body and atoms.is_name(name) and _is_defined(atoms, name):
            yield name, atom.partner > place + 1, body


def _is_defined(atoms: Atoms, name: int) -> bool:
    """Return whether the name before a bracket and a body is that of a function, and not a call in a condition."""
    words = {atoms.text(place) for place in (name, *atoms.line_before(name))}
    # This is the arm of a switch, as in `Some(x) => 1`.
    is_pattern = atoms.text(name - 1) in ("\n", ",", "::", "{") and atoms.text(atoms.after(name + 1)) == "=>"
    return words.isdisjoint(_NOT_IN_DEFINITIONS) and atoms.text(atoms[name].parent) != "(" and not is_pattern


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
