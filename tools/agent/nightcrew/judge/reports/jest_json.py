"""This module reads what `jest --json` writes. Unlike JUnit XML, it needs no extra package."""

from collections.abc import Iterator
from typing import Any

from nightcrew.judge.reports.report import Case, Outcome, Report

_OUTCOMES: dict[str, Outcome] = {"passed": "passed", "failed": "failed"}


def read(results: dict[str, Any], folder: str) -> Report:
    """Return the report that jest's results make up. `folder` is where the tests ran."""
    flaw = "is cut off" if results.get("wasInterrupted") else ""
    return Report.of(_cases(results["testResults"]), folder, flaw)


def _cases(files: list[Any]) -> Iterator[Case]:
    for file in files:
        match file:
            case {"name": str(path), "assertionResults": list(tests)}:
                cases = [_case(path, test) for test in tests if isinstance(test, dict)]
                yield from cases
                if file.get("status") == "failed" and all(case.outcome != "failed" for case in cases):
                    # The file failed as a whole, as it does when it cannot be loaded.
                    yield Case(path, path, "failed")


def _case(path: str, test: dict[str, Any]) -> Case:
    ancestors = test.get("ancestorTitles")
    if not isinstance(ancestors, list):
        ancestors = []
    titles = [*ancestors, test.get("title", "")]
    outcome = _OUTCOMES.get(str(test.get("status")), "skipped")
    return Case(path, " > ".join(map(str, titles)), outcome)
