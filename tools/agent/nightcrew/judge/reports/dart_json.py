"""The JSON events of `dart test` and `flutter test`."""

from collections.abc import Iterable
from typing import Any

from nightcrew.judge.reports.report import Case, Outcome, Report


def read(events: Iterable[dict[str, Any]], folder: str) -> Report:
    suites, tests, ends, errors, finished = {}, {}, {}, set(), None
    for event in events:
        match event:
            case {"type": "suite", "suite": {"id": int(number)} as suite}:
                suites[number] = suite
            case {"type": "testStart", "test": {"id": int(number), "name": str(), "suiteID": int()} as test}:
                tests[number] = test
            case {"type": "testDone", "testID": int(number)}:
                ends[number] = event
            case {"type": "error", "testID": int(number)}:
                # It may come after the test's end, and still fails it.
                errors.add(number)
            case {"type": "done"}:
                finished = event.get("success")
    several_platforms = len({str(suite.get("platform")) for suite in suites.values()}) > 1
    cases = []
    for number, test in tests.items():
        outcome: Outcome = "failed" if number in errors or number not in ends else _outcome(ends[number])
        if outcome == "failed" or not ends[number].get("hidden"):
            suite = suites.get(test["suiteID"], {})
            path = str(suite.get("path") or "")
            group = path.replace("\\", "/") + (f" [{suite.get('platform')}]" if several_platforms else "")
            cases.append(Case(group, test["name"], outcome))
    if finished is None or tests.keys() - ends.keys():
        return Report.of(cases, folder, "is cut off")
    unexplained = not finished and all(case.outcome != "failed" for case in cases) and cases
    return Report.of(cases, folder, "ends in a failure that belongs to no test" if unexplained else "")


def _outcome(end: dict[str, Any]) -> Outcome:
    if end.get("result") != "success":
        return "failed"
    return "skipped" if end.get("skipped") else "passed"
