"""What `jest --json` writes. Unlike JUnit XML, it needs no extra package."""

from collections.abc import Iterator
from typing import Any

from nightcrew.judge.reports.report import Case, Outcome, Report

_OUTCOMES: dict[str, Outcome] = {"passed": "passed", "failed": "failed"}


def read(results: dict[str, Any], folder: str) -> Report:
    return Report.of(_cases(results["testResults"]), folder, "is cut off" if results.get("wasInterrupted") else "")


def _cases(files: list[Any]) -> Iterator[Case]:
    for file in files:
        match file:
            case {"name": str(path), "assertionResults": list(tests)}:
                cases = [_case(path, test) for test in tests if isinstance(test, dict)]
                yield from cases
                if file.get("status") == "failed" and all(case.outcome != "failed" for case in cases):
                    yield Case(path, path, "failed")


def _case(path: str, test: dict[str, Any]) -> Case:
    ancestors = test.get("ancestorTitles")
    titles = [*(ancestors if isinstance(ancestors, list) else []), test.get("title", "")]
    return Case(path, " > ".join(map(str, titles)), _OUTCOMES.get(str(test.get("status")), "skipped"))
