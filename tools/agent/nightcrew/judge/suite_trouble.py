"""This module finds what keeps a component's tests from judging work: none of them passes, or some cannot load."""

import re
from collections import Counter
from collections.abc import Iterable

from nightcrew.judge import explanation
from nightcrew.judge.excuses import failures
from nightcrew.judge.gates import GateRun
from nightcrew.judge.missing_program import missing_program
from nightcrew.judge.reports import console
from nightcrew.judge.reports.no_passes import none_passed
from nightcrew.judge.reports.report import Report
from nightcrew.model.agent_state import SuiteTrouble
from nightcrew.model.evidence import capped
from nightcrew.model.text import one_line

_LONGEST_MESSAGE = 300
_PYTEST_FILE = re.compile(r"(?:^|/)(?:test_[^/]*|[^/]*_test)\.py$")
_NOTHING_TO_TEST = re.compile(r"(?i)\bno (?:tests?|packages)\b|file or directory not found")
_COLLECTION_ERROR = re.compile(r"(?m)^!+ Interrupted: \d+ errors? during collection")


def suite_trouble(gate_run: GateRun) -> SuiteTrouble | None:
    """Return what is amiss with the tests of a `test` gate, beyond single tests that fail."""
    reason = why_none_passes(gate_run)
    unloaded = _unloaded(gate_run.report) if gate_run.report and (reason or failures(gate_run)) else []
    if not reason and not unloaded:
        return None
    messages = explanation.messages_of(gate_run)
    first_message = next(filter(None, (messages.get(name) for name in unloaded or messages)), "")
    message = one_line(first_message.partition("\n")[0], _LONGEST_MESSAGE)
    return SuiteTrouble(reason=reason, unloaded=capped(map(one_line, unloaded)), message=message)


def why_none_passes(gate_run: GateRun) -> str:
    """Say why no test passes, if there are tests and none does. It is empty too where the runner does not show that."""
    if gate_run.gate != "test" or gate_run.exit_code is None:
        return ""
    report = gate_run.report
    if report and report.cases:
        if report.figures["passed"]:
            return ""
        return _why_stopped(gate_run) or _why_by_report(report)
    if none_passed(gate_run.whole_output, failed=gate_run.exit_code != 0) and not _found_none(gate_run):
        if gate_run.exit_code == 0:
            return "every test is skipped"
        return _why_stopped(gate_run) or "the tests fail, or cannot load"
    return "`test` fails before it reports any test" if _failed_to_start(gate_run) else ""


def shows_that_nothing_passes(gate_run: GateRun, paths: Iterable[str]) -> bool:
    """Say whether a failed `test` leaves no room for a test that would pass. `paths` are the component's files."""
    if not why_none_passes(gate_run):
        return False
    if _COLLECTION_ERROR.search(gate_run.output):
        return _modules(filter(_PYTEST_FILE.search, paths)) <= _modules(gate_run.failing_tests)
    if console.stopped_early(gate_run.output):
        return False
    if gate_run.report and gate_run.report.cases:
        return not gate_run.report.flaw
    return none_passed(gate_run.whole_output, failed=True)


def _modules(names: Iterable[str]) -> Counter[str]:
    """Count Python files by their bare names. pytest gives them as paths, or with dots."""
    return Counter(re.split(r"[./]", name.removesuffix(".py"))[-1] for name in names)


def _why_stopped(gate_run: GateRun) -> str:
    if _COLLECTION_ERROR.search(gate_run.output):
        return "a test file cannot load, and pytest then runs no test without --continue-on-collection-errors"
    return "the runner stops at its first failure" if console.stopped_early(gate_run.output) else ""


def _why_by_report(report: Report) -> str:
    if len(_unloaded(report)) == len(report.cases):
        return "no test file loads"
    figures = report.figures
    if not figures["failed"]:
        return "every test is skipped"
    return "every test fails or is skipped" if figures["skipped"] else "every test fails"


def _unloaded(report: Report) -> list[str]:
    return [test_id for test_id in report.ids("failed") if report.cases[test_id].is_whole_file]


def _found_none(gate_run: GateRun) -> bool:
    """Say whether the runner failed for a lack of tests. One that ends well may say so of only one of its parts."""
    return gate_run.exit_code != 0 and gate_run.found_no_tests


def _failed_to_start(gate_run: GateRun) -> bool:
    """Say whether a runner failed without writing its report, and not for a lack of tests, which a task may add."""
    if gate_run.exit_code == 0 or not gate_run.report or not gate_run.report.flaw:
        return False
    lacks_tests = gate_run.found_no_tests or _NOTHING_TO_TEST.search(gate_run.output) or missing_program(gate_run)
    return not lacks_tests and not console.passes(gate_run.whole_output)
