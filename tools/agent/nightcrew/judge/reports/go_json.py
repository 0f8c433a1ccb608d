"""The events of `go test -json`."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from nightcrew.judge.reports.report import Case, Outcome, Report

_ENDS: dict[str, Outcome] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_WHOLE_PACKAGE = ""


def read(events: Iterable[dict[str, Any]], folder: str) -> Report:
    ends: dict[tuple[str, str], Outcome | None] = {}
    said = []
    for event in events:
        key = str(event.get("Package", "")), str(event.get("Test", _WHOLE_PACKAGE))
        said.append((key, str(event.get("Output", ""))))
        if key[0]:
            # With -count, a test ends several times.
            ends[key] = "failed" if ends.get(key) == "failed" else _ENDS.get(str(event.get("Action")), ends.get(key))
    # A test with no end was running when another panicked.
    cases = [Case(package, test, outcome or "failed") for (package, test), outcome in ends.items() if test]
    explained = {case.group for case in cases if case.outcome == "failed"}
    packages = {package: ends.get((package, _WHOLE_PACKAGE)) for package, _ in ends}
    cases += [Case(name, name, "failed") for name, end in packages.items() if end == "failed" and name not in explained]
    report = Report.of(cases, folder, "" if all(packages.values()) else "is cut off")
    shown = (text for key, text in said if key[1] == _WHOLE_PACKAGE or ends.get(key) in ("failed", None))
    return replace(report, transcript="".join(shown))
