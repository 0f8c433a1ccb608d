"""This module reads the JSON events of `dart test` and `flutter test`."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from nightcrew.judge.reports.report import Case, Outcome, Report


def read(events: Iterable[dict[str, Any]], folder: str) -> Report:
    """Return the report that the events make up. `folder` is where the tests ran."""
    log = _EventLog()
    for event in events:
        log.add(event)
    cases = log.cases()
    return Report.of(cases, folder, log.flaw(cases))


@dataclass
class _EventLog:
    """An event log holds what the events have said of each suite and each test, by its number."""

    suites: dict[int, dict[str, Any]] = field(default_factory=dict)
    tests: dict[int, dict[str, Any]] = field(default_factory=dict)
    ends: dict[int, dict[str, Any]] = field(default_factory=dict)
    errors: set[int] = field(default_factory=set)
    success: bool | None = None
    """This is the runner's own verdict, or None if it gave none."""

    def add(self, event: dict[str, Any]) -> None:
        """Take in the next event."""
        match event:
            case {"type": "suite", "suite": {"id": int(number)} as suite}:
                self.suites[number] = suite
            case {"type": "testStart", "test": {"id": int(number), "name": str(), "suiteID": int()} as test}:
                self.tests[number] = test
            case {"type": "testDone", "testID": int(number)}:
                self.ends[number] = event
            case {"type": "error", "testID": int(number)}:
                # It may come after the test's end, and still fails it.
                self.errors.add(number)
            case {"type": "done"}:
                self.success = event.get("success")

    def cases(self) -> list[Case]:
        """Return a case for each test. A hidden one, such as the loading of a file, counts only if it failed."""
        platforms = {str(suite.get("platform")) for suite in self.suites.values()}
        cases = []
        for number, test in self.tests.items():
            outcome = self._outcome(number)
            if outcome != "failed" and self.ends[number].get("hidden"):
                continue
            suite = self.suites.get(test["suiteID"], {})
            group = str(suite.get("path") or "").replace("\\", "/")
            if len(platforms) > 1:
                group += f" [{suite.get('platform')}]"
            cases.append(Case(group, test["name"], outcome))
        return cases

    def flaw(self, cases: list[Case]) -> str:
        """Return why the cases are not the whole truth, or "" if they are."""
        unfinished = self.tests.keys() - self.ends.keys()
        if self.success is None or unfinished:
            return "is cut off"
        if cases and not self.success and all(case.outcome != "failed" for case in cases):
            return "ends in a failure that belongs to no test"
        return ""

    def _outcome(self, number: int) -> Outcome:
        end = self.ends.get(number)
        if number in self.errors or end is None or end.get("result") != "success":
            return "failed"
        return "skipped" if end.get("skipped") else "passed"
