"""This module reads the JSON events of `dart test` and `flutter test`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from nightcrew.judge.reports.report import Case, Outcome, Report

# Flutter prints a widget test's exception, and gives these words as its error.
_SEE_ABOVE = "Test failed. See exception logs above."
_FLUTTER_HEADING = re.compile(r"(?m)^The following (\w+) was thrown.*\n")
_FLUTTER_FRAME = re.compile(r"(?m)^#\d+ +(.*)")
_FLUTTER_NOISE = re.compile(
    r"(?m)^(?:#\d+ .*\((?:dart:|package:(?:flutter|flutter_test|test_api|matcher|stack_trace)/)"
    r"|<asynchronous suspension>|\(elided |When the exception was thrown|═).*"
)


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
    errors: dict[int, list[str]] = field(default_factory=dict)
    prints: dict[int, list[str]] = field(default_factory=dict)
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
                words = [str(event.get(key) or "") for key in ("error", "stackTrace")]
                self.errors.setdefault(number, []).extend(words)
            case {"type": "print", "testID": int(number), "message": str(message)}:
                self.prints.setdefault(number, []).append(message)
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
            cases.append(Case(group, test["name"], outcome, self._message(number)))
        return cases

    def flaw(self, cases: list[Case]) -> str:
        """Return why the cases are not the whole truth, or "" if they are."""
        unfinished = self.tests.keys() - self.ends.keys()
        if self.success is None or unfinished:
            return "is cut off"
        if cases and not self.success and all(case.outcome != "failed" for case in cases):
            return "ends in a failure that belongs to no test"
        return ""

    def _message(self, number: int) -> str:
        errors = self.errors.get(number, [])
        if errors and errors[0].startswith(_SEE_ABOVE) and number in self.prints:
            return _from_flutter("\n".join(self.prints[number]))
        return "\n".join(errors)

    def _outcome(self, number: int) -> Outcome:
        end = self.ends.get(number)
        if number in self.errors or end is None or end.get("result") != "success":
            return "failed"
        return "skipped" if end.get("skipped") else "passed"


def _from_flutter(printed: str) -> str:
    """Return the exception that Flutter printed for a widget test, without the frames of its own libraries."""
    heading = _FLUTTER_HEADING.search(printed)
    if heading:
        printed = f"{heading[1]}: {printed[heading.end() :]}"
    return _FLUTTER_FRAME.sub(r"  at \1", _FLUTTER_NOISE.sub("", printed))
