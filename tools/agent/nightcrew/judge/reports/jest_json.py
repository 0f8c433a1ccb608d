"""This module reads what `jest --json` writes. Unlike JUnit XML, it needs no extra package."""

import re
from collections.abc import Iterator
from textwrap import dedent
from typing import Any

from nightcrew.judge.reports.report import Case, Outcome, Report
from nightcrew.model.text import plain

_OUTCOMES: dict[str, Outcome] = {"passed": "passed", "failed": "failed"}
_FILE_HEADING = re.compile(r"(?m)^ *● Test suite failed to run$")
# When jest cannot parse a file, it gives a page of general advice before this line.
_DETAILS = re.compile(r"(?m)^Details:$")
_ERROR_LINE = re.compile(r"(?m)^\w*Error: ")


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
                    yield Case(path, path, "failed", _message_of_file(file))


def _case(path: str, test: dict[str, Any]) -> Case:
    ancestors = test.get("ancestorTitles")
    if not isinstance(ancestors, list):
        ancestors = []
    titles = [*ancestors, test.get("title", "")]
    outcome = _OUTCOMES.get(str(test.get("status")), "skipped")
    messages = test.get("failureMessages")
    if outcome != "failed" or not isinstance(messages, list):
        messages = []
    return Case(path, " > ".join(map(str, titles)), outcome, "\n".join(map(str, messages)))


def _message_of_file(file: dict[str, Any]) -> str:
    return without_advice(dedent(_FILE_HEADING.sub("", plain(str(file.get("message") or "")))))


def without_advice(message: str) -> str:
    """Return why a file failed as a whole, with the error first, and without jest's advice on parsing."""
    details = _DETAILS.split(message)[-1]
    error = _ERROR_LINE.search(details)
    if not error:
        return details
    return f"{details[error.start() :]}\n{details[: error.start()]}"
