"""This module reads the conditions in source that compare with literals, such as `a == 2 and b == "x"`."""

import re
from collections.abc import Iterator
from itertools import islice, product
from typing import NamedTuple

from nightcrew.judge.signals.atoms import NULL, OPENERS, Atoms, Values
from nightcrew.judge.signals.case import ARROWS, MOST_ALTERNATIVES, Case, answer_after
from nightcrew.judge.signals.constants import ENDS, value_end, value_start

_EQUALS = frozenset({"==", "===", "is"})
_DIFFERS = frozenset({"!=", "!=="})
_COMPARING_CALL = re.compile(
    r"(?i)\w{0,20}equals?(fold|ignorecase|to)?|isdeepstrictequal|eq|(starts|ends)_?with|has(pre|suf)fix|includes|contains"
)
_SEARCHING_CALLS = frozenset({"includes", "contains", "has"})
_ARITHMETIC = frozenset("+-*/%^&")
_LENGTHS = frozenset({"len", "length", "size"})
_ENDS_CONDITION = frozenset({";", ",", "{", "?", "then", "return", "else", *ARROWS})
_LONGEST_CONDITION = 2000


class _Comparison(NamedTuple):
    choices: list[Values]
    """Any one of these satisfies the comparison."""
    end: int


def conditions(atoms: Atoms) -> Iterator[Case]:
    """Yield a case for each way in which a condition can be met."""
    place = 0
    while place < len(atoms):
        if _comparison(atoms, place):
            cases, place = _condition(atoms, place)
            yield from cases
        else:
            place += 1


def _condition(atoms: Atoms, first: int) -> tuple[list[Case], int]:
    """Read a condition from its first comparison on. Return its cases, and the place where it ends."""
    alternatives: list[list[list[Values]]] = [[]]
    is_negated = False
    place = first
    while place < min(len(atoms), first + _LONGEST_CONDITION) and not _ends_condition(atoms, place):
        comparison = _comparison(atoms, place)
        if comparison:
            is_negated |= atoms.text(place) in _DIFFERS or atoms.text(place - 1) == "not"
            if not _is_beside_the_input(atoms, place, comparison):
                alternatives[-1].append(comparison.choices)
            place = comparison.end
        elif atoms.text(place) in ("or", "||"):
            alternatives.append([])
            place += 1
        else:
            is_index = atoms.text(place) == "["
            place = atoms.after(place) if is_index else place + 1

    answer, last_line = answer_after(atoms, place)
    answer = None if is_negated else _answer_before(atoms, first) or answer
    subject = _subject(atoms, first)
    keys = (key for comparisons in alternatives if comparisons for key in product(*comparisons))
    cases = [Case(atoms[first].line, last_line, key, answer, subject) for key in islice(keys, MOST_ALTERNATIVES)]
    return cases, place


def _ends_condition(atoms: Atoms, place: int) -> bool:
    if atoms.text(place) != "\n":
        return atoms.text(place) in _ENDS_CONDITION
    goes_on = atoms.text(place - 1) in ("&&", "||", "\\") or atoms.text(place + 1) in ("&&", "||", "?")
    return not goes_on and atoms.text(atoms[place].parent) != "("


def _is_beside_the_input(atoms: Atoms, operator: int, comparison: _Comparison) -> bool:
    """Return whether a comparison is of a length, of a type or with null, which a test's input does not spell out."""
    words = {atoms.text(operator - back) for back in (1, 2, 3, 4)}
    is_length = atoms.text(operator - 1) in _LENGTHS or (atoms.text(operator - 1) == ")" and bool(words & _LENGTHS))
    return is_length or "typeof" in words or comparison.choices == [(NULL,)]


def _comparison(atoms: Atoms, place: int) -> _Comparison | None:
    """Read a comparison with literals at its operator, or at the name of the function that compares."""
    text = atoms.text(place)
    if text in _EQUALS or text in _DIFFERS:
        return _right_side(atoms, place) or _left_side(atoms, place)
    if text == "in":
        is_loop = any(atoms.text(before) == "for" for before in islice(atoms.line_before(place), 6))
        return None if is_loop else _members(atoms, place + 1, atoms.after(place)) or _left_side(atoms, place)
    if atoms.text(place + 1) != "(" or not atoms.is_name(place):
        return None
    if text in _SEARCHING_CALLS and atoms.text(place - 2) == "]":
        opener = value_start(atoms, place - 1)
        return None if opener is None else _members(atoms, opener, atoms.after(place + 1))
    return _argument(atoms, place + 1) if _COMPARING_CALL.fullmatch(text) else None


def _right_side(atoms: Atoms, operator: int) -> _Comparison | None:
    start = atoms.skip(operator + 1, "\n")
    end = value_end(atoms, start)
    if not end or atoms.text(end) in _ARITHMETIC or atoms.text(operator - 2) in _ARITHMETIC:
        return None
    values = atoms.values(start, end)
    return _Comparison([values], end) if values else None


def _left_side(atoms: Atoms, operator: int) -> _Comparison | None:
    start = value_start(atoms, operator)
    if start is None or atoms.text(start - 1) in _ARITHMETIC:
        return None
    # A name on the left is what is being compared, even if it once had a constant value.
    is_written_out = any(atom.kind == "literal" for atom in atoms[start:operator])
    return _Comparison([atoms.values(start, operator)], operator + 1) if is_written_out else None


def _members(atoms: Atoms, opener: int, earliest_end: int) -> _Comparison | None:
    """Read the list in which an input is searched for."""
    end = value_end(atoms, opener)
    if not end or atoms[opener].kind == "literal":
        return None
    is_written_out = atoms.text(opener) in OPENERS
    members: list[Values] = atoms.items(opener) if is_written_out else [(value,) for value in atoms[opener].values]
    return _Comparison(members, max(end, earliest_end)) if members else None


def _argument(atoms: Atoms, opener: int) -> _Comparison | None:
    """Read the value in `a.equals(VALUE)` or `equal(a, VALUE)`."""
    for start in (opener + 1, opener + 3):
        end = value_end(atoms, start) if atoms.text(start - 1) in ("(", ",") else None
        if end and atoms.text(end) in ENDS and atoms.values(start, end):
            return _Comparison([atoms.values(start, end)], max(end, atoms.after(opener)))
    return None


def _answer_before(atoms: Atoms, comparison: int) -> Values | None:
    """Return the answer in `ANSWER if CONDITION`."""
    for place in atoms.line_before(comparison):
        if atoms.text(place) == "if":
            start = value_start(atoms, place)
            if start is not None and atoms.text(start - 1) not in _ARITHMETIC:
                return atoms.values(start, place)
            break
    return None


def _subject(atoms: Atoms, operator: int) -> str:
    """Return the name that a comparison is about."""
    names = (atoms.text(place) for place in atoms.line_before(operator) if atoms.is_name(place))
    return next(names, "")
