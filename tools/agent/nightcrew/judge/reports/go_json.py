"""This module reads the events of `go test -json`."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from textwrap import dedent
from typing import Any

from nightcrew.judge.reports.report import Case, Outcome, Report

_OUTCOME_BY_ACTION: dict[str, Outcome] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
# This stands for the test's name in an event that is about a package.
_WHOLE_PACKAGE = ""
# These lines frame what a test or a compiler says.
_FRAMING = re.compile(r"(?m)^(?: *(?:=== [A-Z]+|--- [A-Z]+:) .*|# \S+(?: \[\S+\])?|FAIL|PASS|FAIL\t\S+\t[\d.]+s)$")
_PANIC = re.compile(r"(?m)^(?:panic|fatal error): ")
_GOROUTINE = re.compile(r"(?m)^goroutine \d+ ")
# A frame has two lines, the function and its place. Those of Go's own runner are left out.
_FRAME = re.compile(r"(?m)^(?!testing\.|runtime\.|panic\(|created by |main\.main)\S.*\n\t(\S+:\d+)")

_Outcomes = dict[tuple[str, str], Outcome | None]
"""Outcomes are keyed by package and test. None stands for one that started, and has not ended."""
_Printed = dict[tuple[str, str], list[str]]
"""What was printed is keyed by package and test too."""


def read(events: Iterable[dict[str, Any]], folder: str) -> Report:
    """Return the report that the events make up. `folder` is where the tests ran."""
    outcomes: _Outcomes = {}
    outputs = []
    printed: _Printed = defaultdict(list)
    build_output: dict[str, list[str]] = defaultdict(list)
    for event in events:
        package = str(event.get("Package", ""))
        test = str(event.get("Test", _WHOLE_PACKAGE))
        output = str(event.get("Output", ""))
        outputs.append((package, test, output))
        printed[package, test].append(output)
        if "ImportPath" in event:
            build_output[str(event["ImportPath"])].append(output)
        if "FailedBuild" in event:
            printed[package, test][:0] = build_output[str(event["FailedBuild"])]
        earlier = outcomes.get((package, test))
        # With -count, a test ends several times, and one failure fails it.
        if package and earlier != "failed":
            outcomes[package, test] = _OUTCOME_BY_ACTION.get(str(event.get("Action")), earlier)

    package_outcomes = {package: outcomes.get((package, _WHOLE_PACKAGE)) for package, _ in outcomes}
    flaw = "" if all(package_outcomes.values()) else "is cut off"
    cases = (_with_message(case, printed) for case in _cases(outcomes, package_outcomes))
    report = Report.of(cases, folder, flaw)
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


def _with_message(case: Case, printed: _Printed) -> Case:
    if case.outcome != "failed":
        return case
    test = _WHOLE_PACKAGE if case.name == case.group else case.name
    message = message_in("".join(printed[case.group, test]))
    if not message and "/" in test:
        # Go files a subtest's panic under the test at the top.
        message = message_in("".join(printed[case.group, test.partition("/")[0]]))
    return case._replace(message=message)


def message_in(output: str) -> str:
    """Return what a failed test or build says, with a panic first if there is one."""
    output = _FRAMING.sub("", output)
    panic = _PANIC.search(output)
    if not panic:
        return dedent(output).strip()
    words, *stacks = _GOROUTINE.split(output[panic.start() :])
    frames = [f"  at {place}" for stack in stacks for place in _FRAME.findall(stack)]
    return "\n".join([words, dedent(output[: panic.start()]), *frames])


def _transcript(outputs: list[tuple[str, str, str]], outcomes: _Outcomes) -> str:
    """Join the output of the packages, and that of the tests that failed or never ended."""
    shown = []
    for package, test, text in outputs:
        if test == _WHOLE_PACKAGE or outcomes.get((package, test)) in ("failed", None):
            shown.append(text)
    return "".join(shown)
