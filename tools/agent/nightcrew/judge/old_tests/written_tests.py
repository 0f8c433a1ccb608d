"""This module holds the tests as a change's files define them before and after, and finds the definition of an id."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property

from nightcrew.judge.change_parts import ChangeParts
from nightcrew.judge.old_tests.definitions.definition import Definition, Outline
from nightcrew.judge.old_tests.definitions.read import outline
from nightcrew.judge.old_tests.naming import TestName, fills, has_gaps, place_of


class Definitions:
    """These are the tests that some files define."""

    def __init__(self, outlines: Mapping[str, Outline], parts: ChangeParts) -> None:
        self.outlines = outlines
        self.names: dict[Definition, TestName] = {}
        self._by_name: dict[str, list[Definition]] = defaultdict(list)
        self._by_file_and_names: dict[tuple[str, tuple[str, ...]], list[Definition]] = defaultdict(list)
        self._with_gaps: list[Definition] = []
        for path, found in outlines.items():
            place = place_of(parts.within_component(path))
            for definition in found.definitions:
                self.names[definition] = TestName(place, definition.names)
                self._by_file_and_names[path, definition.names].append(definition)
                if has_gaps(definition.reported_name):
                    self._with_gaps.append(definition)
                else:
                    self._by_name[definition.reported_name].append(definition)

    def like(self, definition: Definition) -> list[Definition]:
        """Return the definitions with the same file and the same names as this one."""
        return self._by_file_and_names.get((definition.path, definition.names), [])

    def of(self, test_id: str, *, or_inherited: bool = False) -> list[Definition]:
        """Return the definitions that a runner's id may come from. There are several if the id names no file.

        With `or_inherited`, the last name is enough where nothing fits better, as for a test of a base class.
        """
        readings = TestName.readings(test_id)
        last_name = "".join(readings[0].names[-1:])
        with_gaps = [definition for definition in self._with_gaps if fills(last_name, definition.reported_name)]
        same_name = self._by_name.get(last_name, [])
        for fits in (TestName.is_run_of, TestName.is_end_of):
            for candidates in (same_name, with_gaps):
                found = [one for one in candidates if any(fits(reading, self.names[one]) for reading in readings)]
                if found:
                    return found
        return same_name if or_inherited else []


class WrittenTests:
    """These are the tests in the files that a change touches. A file is read only when a question needs it."""

    def __init__(self, parts: ChangeParts) -> None:
        self.parts = parts

    @cached_property
    def old(self) -> Definitions:
        """These are the tests that the guarded files held on the base."""
        outlines = {path: outline(path, self.parts.read(old)) for path, old, _ in self.parts.guarded if old}
        return Definitions(outlines, self.parts)

    @cached_property
    def new(self) -> Definitions:
        """These are the tests of every changed file that an old test could have moved to."""
        rust_files = [change for change in self.parts.changes if change.path.endswith(".rs")]
        outlines = {path: outline(path, self.parts.read(new)) for path, _, new in self.parts.tests + rust_files if new}
        return Definitions(outlines, self.parts)

    def entry_for(self, definition: Definition) -> str:
        """Return the entry of `may_change_tests` that frees a test."""
        separator = "::" if definition.path.endswith((".py", ".rs")) else " > "
        return f"{self.entry_for_file(definition.path)}::{separator.join(definition.names)}"

    def entry_for_file(self, path: str) -> str:
        """Return the entry of `may_change_tests` that frees a file."""
        prefix = self.parts.home.prefix
        return path if path.startswith(prefix) else posixpath.relpath(f"/{path}", f"/{prefix}")

    def files_that_change(self, test_ids: Iterable[str]) -> list[str]:
        """Return the files in which the change edits or removes these tests."""
        paths = []
        for test_id in test_ids:
            for definition in self.old.of(test_id):
                if not any(new.is_same_as(definition) for new in self.new.like(definition)):
                    paths.append(definition.path)
        return list(dict.fromkeys(paths))

    def without_parents(self, test_ids: list[str]) -> list[str]:
        """Leave out each failure that is only the sum of others, as a Go test is of its subtests."""
        parents = {test_id[:place] for test_id in test_ids for place, mark in enumerate(test_id) if mark == "/"}
        suites = {name for test_id in test_ids for found in self.old.of(test_id) for name in found.names[:-1]}
        return [test_id for test_id in test_ids if test_id not in parents and test_id not in suites]
