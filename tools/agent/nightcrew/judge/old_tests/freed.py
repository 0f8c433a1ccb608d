"""This module knows the single tests that a task's `may_change_tests` frees, such as `tests/test_a.py::test_b`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pathspec import PathSpec

from nightcrew.judge.old_tests.definitions.definition import Definition
from nightcrew.judge.old_tests.definitions.read import outline
from nightcrew.judge.old_tests.definitions.stubs import with_stubs
from nightcrew.judge.old_tests.naming import TestName, is_file
from nightcrew.judge.old_tests.written_tests import WrittenTests
from nightcrew.judge.suite import paths_meant_by


@dataclass(frozen=True)
class _Entry:
    text: str
    readings: list[TestName]
    files: PathSpec[Any] | None
    """This is None unless the entry starts with a file."""

    def may_lie_in(self, path: str) -> bool:
        return self.files is None or self.files.match_file(path.casefold())


class FreedTests:
    """A freed test may be changed, renamed or removed. Ask with `test_id in freed`."""

    def __init__(self, written: WrittenTests) -> None:
        self._written = written
        self._parts = written.parts
        self._entries = [self._entry(text.strip()) for text in self._parts.may_change_tests]

    def __contains__(self, test_id: str) -> bool:
        if not self._entries:
            return False
        definitions = self._written.old.of(test_id)
        if definitions and self.definitions.issuperset(definitions):
            return True
        name = TestName.of(test_id)
        # What an entry means is settled once a definition has its name.
        for entry in self._unsettled if definitions else self._entries:
            is_meant = entry.text == test_id or any(reading.covers(name) for reading in entry.readings)
            if is_meant and all(entry.may_lie_in(definition.path) for definition in definitions):
                return True
        return False

    @cached_property
    def definitions(self) -> set[Definition]:
        """These old tests are freed with all their rows."""
        return {definition for entry in self._entries for definition in self._named_by(entry)}

    def rows_of(self, definition: Definition) -> int:
        """Count the entries that each free one row of a test."""
        return sum(definition in self._written.old.of(entry.text) for entry in self._unsettled)

    @cached_property
    def other_old_tests_on_new_code(self) -> str:
        """This commit has the old tests on the new code, with a stub in the place of each freed one."""
        parts = self._parts
        commit = parts.old_tests_on_new_code
        files = {}
        for path in {definition.path for definition in self.definitions if definition.stub}:
            # In a file that holds code too, the tests now stand elsewhere than on the base.
            content = parts.read_at(commit, path)
            names = {definition.names for definition in self.definitions if definition.path == path}
            freed = [found for found in outline(path, content).definitions if found.names in names and found.stub]
            new_content = parts.read_at(parts.work.commit, parts.moved.get(path, path))
            files[path] = with_stubs(path, content, freed, new_content)
        return parts.edited(commit, files, "Old tests on new code, without the freed ones")

    @cached_property
    def _unsettled(self) -> list[_Entry]:
        """These entries name a row, or a test that no changed file defines."""
        return [entry for entry in self._entries if not self._named_by(entry)]

    def _entry(self, text: str) -> _Entry:
        prefix = self._parts.home.prefix
        file, separator, rest = text.partition("::")
        file = file.strip().replace("\\", "/")
        if not separator or not is_file(file):
            return _Entry(text, TestName.readings(text), None)
        # The entry may start at the root or at the component, and runners start at the component.
        readings = TestName.readings(f"{file.removeprefix('./').removeprefix(prefix)}::{rest}")
        return _Entry(text, readings, paths_meant_by([file], [prefix]))

    def _named_by(self, entry: _Entry) -> list[Definition]:
        """Return the definitions that fit an entry best. `test_a` is no method, if a function has that name."""
        fits = {}
        for definition, name in self._written.old.names.items():
            for reading in entry.readings:
                if entry.may_lie_in(definition.path) and reading.covers(name):
                    is_whole_name = " ".join(reading.names) == " ".join(name.names)
                    shared_place = min(len(reading.place), len(name.place))
                    fits[definition] = (is_whole_name, reading.start_within(name) == 0, shared_place)
        best = max(fits.values(), default=None)
        return [definition for definition, fit in fits.items() if fit == best or "*" in entry.text.partition("::")[2]]
