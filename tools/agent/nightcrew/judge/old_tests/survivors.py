"""A test that seems lost may live on under another name, or have lost only a duplicate row. This module tells which."""

from collections import Counter, defaultdict
from collections.abc import Collection
from functools import cached_property

from nightcrew.judge.old_tests.definitions.definition import Definition, Outline, distinct_rows, duplicate_rows
from nightcrew.judge.old_tests.freed import FreedTests
from nightcrew.judge.old_tests.written_tests import WrittenTests
from nightcrew.judge.reports.report import Report
from nightcrew.model.component import Component


class Survivors:
    """This class looks for what has become of each old test."""

    def __init__(self, written: WrittenTests, freed: FreedTests) -> None:
        self._written = written
        self._freed = freed

    def really_lost(self, gone: list[str], old_report: Report, new_report: Report) -> list[str]:
        """Return those of the ids that a report no longer has, and whose tests neither live on nor are freed."""
        gone = [test_id for test_id in gone if test_id not in self._freed]
        if not gone:
            return []
        sources = {test_id: self._written.old.of(test_id, or_inherited=True) for test_id in gone}
        passes = Counter[Definition]()
        new_passes = Counter[Definition]()
        for test_id in new_report.ids("passed"):
            definitions = self._written.new.of(test_id, or_inherited=True)
            passes.update(definitions)
            if test_id not in old_report.cases:
                new_passes.update(definitions)

        accounted_for = set()
        for old, runs in Counter(found for definitions in sources.values() for found in definitions).items():
            is_repeated = any(passes[new] for new in self._repeats(old))
            if old in self._freed.definitions or is_repeated or self._take_successor(old, runs, new_passes):
                accounted_for.add(old)
        return [test_id for test_id in gone if not self._explains(accounted_for, sources[test_id])]

    def lost_from_files(self, component: Component) -> list[str]:
        """Name the tests that are gone, skipped or short of a row by their files alone, for a gate with no report."""
        unclaimed = Counter(new for new in self._written.new.names if not self._written.old.like(new))
        unclaimed_by_name = defaultdict(list)
        for new in unclaimed:
            unclaimed_by_name[new.names[-1:]].append(new)
        lost = []
        for old in self._old_tests_of(component):
            # Nothing shows whether this gate runs a doctest.
            if old in self._freed.definitions or not old.stub or self._repeats(old):
                continue
            versions = self._written.new.like(old)
            if not versions and self._take_successor(old, 1, unclaimed):
                continue
            if not versions:
                versions = [new for new in unclaimed_by_name[old.names[-1:]] if unclaimed[new]][:1]
                unclaimed.subtract(versions)
            if not any(self._runs_as_often(old, new) for new in versions):
                lost.append(self._written.entry_for(old))
        return lost

    def passes_to_spare(self, component: Component) -> int:
        """Count the passes that a gate may lose with its freed tests and its duplicates."""
        spare = 0
        for old in self._old_tests_of(component):
            versions = self._written.new.like(old)
            if old in self._freed.definitions:
                spare += not any(new.skips <= old.skips for new in versions)
                continue
            dropped = [max(1, self._duplicates_dropped(old, new)) for new in self._repeats(old)]
            spare += self._freed.rows_of(old) + max(dropped, default=0)
        return spare

    def _old_tests_of(self, component: Component) -> list[Definition]:
        """Return a component's old tests, except those of a file whose new version cannot be read."""
        outlines = self._written.new.outlines
        held = [old for old in self._written.old.names if component.holds(old.path)]
        return [old for old in held if outlines.get(old.path, Outline()).is_readable]

    def _explains(self, accounted_for: Collection[Definition], sources: list[Definition]) -> bool:
        """Return whether a lost id is accounted for. Of several tests with that id, none may be lost."""
        others = [old for old in sources if old not in accounted_for]
        all_stay = all(any(self._runs_as_often(old, new) for new in self._written.new.like(old)) for old in others)
        return len(others) < len(sources) and all_stay

    def _runs_as_often(self, old: Definition, new: Definition) -> bool:
        rows_lost = distinct_rows(old.tables).total() - distinct_rows(new.tables).total()
        return new.skips <= old.skips and rows_lost <= self._freed.rows_of(old)

    def _take_successor(self, old: Definition, runs: int, unclaimed: Counter[Definition]) -> bool:
        """Find an added test that checks all that an old one did, as often. Each of its runs can be claimed once."""
        for new in self._checking_all_of(old):
            needed = 1 if self._duplicates_dropped(old, new) else runs
            if not self._written.old.like(new) and unclaimed[new] >= needed:
                unclaimed[new] -= needed
                return True
        return False

    def _repeats(self, old: Definition) -> list[Definition]:
        """Return the tests that stay in the same suite, and that make what was dropped of an old one a duplicate."""
        was_dropped = len(self._written.new.like(old)) < len(self._written.old.like(old))
        repeats = []
        for new in self._checking_all_of(old):
            if new.path != old.path or new.names[:-1] != old.names[:-1] or not self._written.old.like(new):
                continue
            lost_duplicate_row = new.names == old.names and self._duplicates_dropped(old, new)
            if lost_duplicate_row or (was_dropped and self._keeps_shared_rows(old, new)):
                repeats.append(new)
        return repeats

    def _duplicates_dropped(self, old: Definition, new: Definition) -> int:
        """Count the duplicate rows that a test has lost, provided that it has lost no others."""
        before = duplicate_rows([*old.tables, *self._written.old.outlines[old.path].shared_tables])
        after = duplicate_rows([*new.tables, *self._written.new.outlines[new.path].shared_tables])
        return before - after if before > after and self._keeps_shared_rows(old, new) else 0

    def _keeps_shared_rows(self, old: Definition, new: Definition) -> bool:
        return self._written.old.outlines[old.path].shared_rows <= self._written.new.outlines[new.path].shared_rows

    def _checking_all_of(self, old: Definition) -> list[Definition]:
        holders = [self._new_by_statement.get(statement, []) for statement in old.statements or ("",)]
        return [new for new in min(holders, key=len) if new.checks_all_of(old)]

    @cached_property
    def _new_by_statement(self) -> dict[str, list[Definition]]:
        by_statement = defaultdict(list)
        for new in self._written.new.names:
            for statement in set(new.statements or ("",)):
                by_statement[statement].append(new)
        return by_statement
