"""This module reads the events of `go test -json`."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from nightcrew.judge.reports.report import Case, Outcome, Report

_OUTCOME_BY_ACTION: dict[str, Outcome] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
# This stands for the test's name in an event that is about a package.
_WHOLE_PACKAGE = ""

_Outcomes = dict[tuple[str, str], Outcome | None]
"""Outcomes are keyed by package and test. None stands for one that started, and has not ended."""


def read(events: Iterable[dict[str, Any]], folder: str) -> Report:
    """Return the report that the events make up. `folder` is where the tests ran."""
    outcomes: _Outcomes = {}
    outputs = []
    for event in events:
        package = str(event.get("Package", ""))
        test = str(event.get("Test", _WHOLE_PACKAGE))
        outputs.append((package, test, str(event.get("Output", ""))))
        earlier = outcomes.get((package, test))
        # With -count, a test ends several times, and one failure fails it.
        if package and earlier != "failed":
            outcomes[package, test] = _OUTCOME_BY_ACTION.get(str(event.get("Action")), earlier)

    package_outcomes = {package: outcomes.get((package, _WHOLE_PACKAGE)) for package, _ in outcomes}
    flaw = "" if all(package_outcomes.values()) else "is cut off"
    report = Report.of(_cases(outcomes, package_outcomes), folder, flaw)
    return replace(report, transcript=_transcript(outputs, outcomes))


def _cases(outcomes: _Outcomes, package_outcomes: dict[str, Outcome | None]) -> list[Case]:
    """Return a case for each test, and one for each package that failed with no failing test, as in a failed build."""
    # A test with no end was running when another panicked.
    cases = [Case(package, test, outcome or "failed") for (package, test), outcome in outcomes.items() if test]
    with_failing_test = {case.group for case in cases if case.outcome == "failed"}
    for package, outcome in package_outcomes.items():
        if outcome == "failed" and package not in with_failing_test:
            cases.append(Case(package, package, "failed"))
    return cases


def _transcript(outputs: list[tuple[str, str, str]], outcomes: _Outcomes) -> str:
    """Join the output of the packages, and that of the tests that failed or never ended."""
    shown = []
    for package, test, text in outputs:
        if test == _WHOLE_PACKAGE or outcomes.get((package, test)) in ("failed", None):
            shown.append(text)
    return "".join(shown)
