"""Node's report says only "test failed" of a file that does not load. This module finds the cause in Node's output."""

import re
from dataclasses import replace
from pathlib import Path

from nightcrew.judge.reports.files import read_text
from nightcrew.judge.reports.report import Report, Unreadable

NO_CAUSE = "test failed"
# Both the spec reporter and TAP print what a file wrote as it crashed, and then such a line with the file's name.
_RESULT = re.compile(r"(?m)^ *(?:[✔✖﹣▶]|(?:not )?ok \d+ -) (.+?)(?: \([\d.]+ms\))?$")
_TAP_COMMENT = re.compile(r"(?m)^# ")
_ERROR_LINE = re.compile(r"(?m)^\w*Error\b.*")
# An error's properties open on the last line of its stack. Without any, a wrapper's brace or Node's version follows.
_END_OF_STACK = re.compile(r"(?m)^( +at .*) \{$|^\}|^Node\.js v")
# Node names the place of the error above it.
_PLACE = re.compile(r"(?m)^\S+:\d+$")


def with_load_errors(report: Report, log: Path, folder: str) -> Report:
    """Return the report with a message for each file that crashed. `log` holds the output of the same run."""
    crashed = {test_id for test_id, case in report.cases.items() if case.is_whole_file and case.message == NO_CAUSE}
    if not crashed:
        return report
    try:
        output = read_text(log)
    except Unreadable:
        return report
    cases = dict(report.cases)
    causes = crashes(output.replace(f"file://{folder}/", "").replace(f"{folder}/", ""))
    for test_id in crashed:
        cases[test_id] = cases[test_id]._replace(message=causes.get(cases[test_id].name, NO_CAUSE))
    return replace(report, cases=cases)


def crashes(output: str) -> dict[str, str]:
    """Return the error that stands before each result in Node's output, by the name of that result."""
    found: dict[str, str] = {}
    start = 0
    for result in _RESULT.finditer(output):
        error = _crash_in(_TAP_COMMENT.sub("", output[start : result.start()]))
        if error:
            found.setdefault(result[1], error)
        start = result.end()
    return found


def without_properties(error: str) -> str:
    """Return an error as Node prints it, up to the end of its stack."""
    end = _END_OF_STACK.search(error)
    return error[: end.start()] + (end[1] or "") if end else error


def _crash_in(output: str) -> str:
    errors = list(_ERROR_LINE.finditer(output))
    if not errors:
        return ""
    start = errors[-1].start()
    error = without_properties(output[start:])
    places = [f"  at {place}" for place in _PLACE.findall(output[:start])]
    return "\n".join([error, *places[-1:]])
