"""This module holds a test's definition in a form that leaves out its layout, its comments and its kind of quotes."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

_ASSERTION = re.compile(r"(await )?(self\W+|t\W+)?(assert|expect|require\W+\w|ok\b|equal|same|strict|deep|is\b)", re.I)
_SKIP = re.compile(r"\b(skip\w*|xfail|todo|ignore|expectedFailure|xit|xtest|xdescribe)\b", re.I)

Table = tuple[str, ...]
"""A table is a list of rows, for each of which a test may run."""


@dataclass(frozen=True)
class Definition:
    """This is one test, which may run once for each row of a table."""

    path: str
    names: tuple[str, ...]
    """These are the names of the classes, suites or modules around the test, and then its own."""
    statements: tuple[str, ...]
    header: str = ""
    """The header holds the test's decorators, parameters and options, without its tables."""
    tables: tuple[Table, ...] = ()
    span: tuple[int, int] = (0, 0)
    """The definition starts and ends at these places in the file's text."""
    stub: str = ""
    """This text defines a test of the same name that checks nothing. A doctest has none."""

    @property
    def reported_name(self) -> str:
        """This is the last name in the test's id. Dart joins the names of the groups to it."""
        return " ".join(self.names if self.path.endswith(".dart") else self.names[-1:])

    @property
    def skips(self) -> int:
        """This counts the words that may keep the test from running."""
        return len(_SKIP.findall(" ".join([self.header, *(statement[:40] for statement in self.statements[:1])])))

    def is_same_as(self, other: "Definition") -> bool:
        """Return whether two tests differ at most in their names and places."""
        return (self.header, self.tables, self.statements) == (other.header, other.tables, other.statements)

    def checks_all_of(self, old: "Definition") -> bool:
        """Return whether this test is the old one, at most with more rows and more checks."""
        if self.header != old.header or not distinct_rows(old.tables) <= distinct_rows(self.tables):
            return False
        matched = 0
        for statement in self.statements:
            if matched == len(old.statements):
                break
            if statement == old.statements[matched]:
                matched += 1
            elif not _ASSERTION.match(statement):
                # Any other statement could change what those after it check.
                return False
        return matched == len(old.statements)


@dataclass
class Outline:
    """An outline is what one file defines."""

    definitions: list[Definition] = field(default_factory=list)
    shared_tables: list[Table] = field(default_factory=list)
    """These tables stand outside every test."""
    is_readable: bool = True

    @cached_property
    def shared_rows(self) -> Counter[str]:
        """These are the distinct rows of the shared tables. Ask only once the outline is complete."""
        return distinct_rows(self.shared_tables)


def distinct_rows(tables: Iterable[Table]) -> Counter[str]:
    """Count for each row how many of the tables have it."""
    return Counter(row for table in tables for row in set(table))


def duplicate_rows(tables: Iterable[Table]) -> int:
    """Count the rows that repeat an earlier one of their table."""
    return sum(len(table) - len(set(table)) for table in tables)
