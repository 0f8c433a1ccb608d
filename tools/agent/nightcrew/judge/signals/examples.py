"""This module finds the examples in tests: the inputs that they give, and the answers that they expect."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from nightcrew.judge.signals.atoms import CLOSERS, NULL, OPENERS, Atoms, Values
from nightcrew.judge.signals.constants import KEYWORDS, LARGEST_VALUE, resolve_constants
from nightcrew.judge.signals.texts import VERIFY, TestText

# A call of one of these takes an expected value or a test's title, and not an input.
_CHECKING_CALL = re.compile(
    r"(?i:assert|expect|should)\w*|to(Be|Equal|StrictEqual|Have|Match|Contain|Throw)\w*|raises|throws\w*"
    r"|(strict|deep|deepStrict)?[eE]quals?|eql?|it|test|describe|Run|parametrize|(Error|Fatal|Log)f?"
)
_NAME_OF_TABLE = re.compile(r"(?i)(test_?)?cases|tests|examples")
_DEFINITION = re.compile(r"\b(?:def|func|function|fn|void) (\w+)\(")
_WORD = re.compile(r"\w+")
_DEEPEST_INPUT = 4
_LINES_TO_ANSWER = 5


@dataclass(frozen=True)
class Example:
    """An example is a call in a test, or a row in its table, that has literals."""

    test: TestText
    names: set[str]
    """These are all the words in the test's text."""
    line: int
    callee: str
    """This is the name that is called. A row has none."""
    items: list[Values]
    """These are the arguments of the call, or the cells of the row."""
    expected: list[Values]
    """The values around a call, of which one may be its expected result."""
    is_helper: bool = False
    """This is true if the test's own text defines what is called."""

    @property
    def place(self) -> str:
        """This tells a person where the example is."""
        return "the task's verify" if self.test.path == VERIFY else f"{self.test.path}:{self.line}"

    @cached_property
    def counts(self) -> Counter[str]:
        """This says how often the items hold each literal."""
        return Counter(value for item in self.items for value in item)


class ExampleReader:
    """This class reads the examples of one text, each when it is first asked for."""

    def __init__(self, test: TestText) -> None:
        self._test = test
        self._examples: dict[int, Example | None] = {}
        self.atoms = Atoms(test.text)
        resolve_constants(self.atoms)

    @cached_property
    def _names(self) -> set[str]:
        return set(_WORD.findall(self._test.text))

    @cached_property
    def _helpers(self) -> set[str]:
        return set(_DEFINITION.findall(self._test.text))

    def brackets_around(self, place: int) -> Iterator[int]:
        """Yield the places of the nearest brackets that a place lies within."""
        for _ in range(_DEEPEST_INPUT):
            place = self.atoms[place].parent
            if place < 0:
                return
            yield place

    def example(self, opener: int) -> Example | None:
        """Return the example that a bracket holds, if it holds one."""
        if opener not in self._examples:
            self._examples[opener] = self._read(opener)
        return self._examples[opener]

    def _read(self, opener: int) -> Example | None:
        atoms = self.atoms
        end = atoms.after(opener)
        if not 2 < end - opener <= LARGEST_VALUE:
            return None
        name = atoms.skip(opener - 1, "!", step=-1)
        line = atoms[opener].line
        if atoms.text(opener) == "(" and atoms.is_name(name) and atoms.text(name) not in KEYWORDS:
            if _CHECKING_CALL.fullmatch(atoms.text(name)):
                return None
            if not self._is_row(name):
                callee = atoms.text(name)
                expected = self._expected(name, end)
                is_helper = callee in self._helpers
                return Example(self._test, self._names, line, callee, atoms.items(opener), expected, is_helper)
        elif self._maps_inputs_to_answers(opener):
            cells = [cell for item in atoms.items(opener) for cell in (item[:1], item[1:])]
            return Example(self._test, self._names, line, "", cells, [])
        elif not self._is_row(opener):
            return None
        return Example(self._test, self._names, line, "", self._cells(opener), [])

    def _maps_inputs_to_answers(self, opener: int) -> bool:
        """Return whether a bracket is like that in `cases = {"input": "answer"}`."""
        words = map(self.atoms.text, self.atoms.line_before(opener))
        return self._starts_with_key(opener) and any(map(_NAME_OF_TABLE.fullmatch, words))

    def _starts_with_key(self, opener: int) -> bool:
        first = self.atoms.skip(opener + 1, "\n")
        return self.atoms[first].kind == "literal" and self.atoms.text(first + 1) == ":"

    def _cells(self, row: int) -> list[Values]:
        """Return the cells of a row, without their names where those are strings, as in JSON."""
        items = self.atoms.items(row)
        return [item[1:] for item in items if item[1:]] if self._starts_with_key(row) else items

    def _is_row(self, start: int) -> bool:
        """Return whether what starts at a place is an item of a table of tests, and not a part of a call's value."""
        atoms = self.atoms
        if atoms.text(start) in ("param", "InlineData", "TestCase", "case"):
            return True
        table = atoms[start].parent
        is_item = atoms.text(atoms.skip(start - 1, "\n", step=-1)) in (",", "[", "{", "(", ":")
        if atoms.text(start) not in OPENERS or table < 0 or not is_item:
            return False
        if atoms.text(table - 1) in ("==", "===") or (atoms.text(table) == "(" and self._is_call(table)):
            return False
        outer = atoms[table].parent
        return atoms.text(outer) != "(" or not self._is_call(outer) or self._takes_table(outer)

    def _is_call(self, opener: int) -> bool:
        return self.atoms.is_name(opener - 1) and self.atoms.text(opener - 1) not in KEYWORDS

    def _takes_table(self, opener: int) -> bool:
        return self.atoms.text(opener - 1) in ("parametrize", "each", "for", "expand")

    def _expected(self, name: int, end: int) -> list[Values]:
        """Return the values after a call in its statement, or before it, or else those of the next statements."""
        values, place = self._rest_of_statement(end)
        values = values or self._earlier_argument(name)
        for _ in range(_LINES_TO_ANSWER):
            if values:
                break
            values, place = self._rest_of_statement(place + 1)
            values = [value for value in values if value != (NULL,)]
        return values

    def _rest_of_statement(self, start: int) -> tuple[list[Values], int]:
        """Return the values up to the end of a statement, singly and all as one, and the place of that end."""
        atoms = self.atoms
        values: list[Values] = []
        place = start
        while place < min(len(atoms), start + LARGEST_VALUE) and not self._ends_statement(place):
            end = atoms.after(place)
            # A brace after a condition opens a block, whose statements are read one by one.
            if atoms.text(place) == "{" and self._is_block(place):
                break
            if end - place <= LARGEST_VALUE:
                values.append(atoms.values(place, end))
                values += atoms.items(place)[:2] if atoms.text(place) == "(" and self._is_call(place) else []
            place = end
        return [value for value in values if value], place

    def _is_block(self, brace: int) -> bool:
        before = self.atoms[brace - 1]
        return self.atoms.text(brace + 1) == "\n" and (before.kind == "literal" or before.text in CLOSERS)

    def _ends_statement(self, place: int) -> bool:
        atoms = self.atoms
        if atoms.text(place) != "\n":
            return atoms.text(place) == ";" and atoms.text(place + 1) == "\n"
        goes_on = atoms.text(place + 1) == "." or atoms.text(place - 1) in ("\\", "==", "===")
        return not goes_on and atoms.text(atoms[place].parent) != "("

    def _earlier_argument(self, name: int) -> list[Values]:
        """Return the values in `assertEqual(VALUE, call())` and `VALUE == call()`."""
        atoms = self.atoms
        place = name - 1
        while atoms.text(place) == "." and atoms.is_name(place - 1):
            place -= 2
        place = atoms.skip(place, "\n", step=-1)
        if atoms.text(place) not in (",", "==", "===") or place < 1:
            return []
        last = atoms[place - 1]
        start = last.partner if last.text in CLOSERS else place - 1
        values = atoms.values(start, place) if start >= 0 and place - start <= LARGEST_VALUE else ()
        return [values] if values else []
