"""What can be told from a runner's ordinary output, where there is no report."""

import re

_FAILING = re.compile(
    "|".join(
        (
            r"^(?:FAILED|ERROR) (\S+\.py(?:::.+?)?)(?: - .*)?$",  # pytest
            r"^(?:FAIL|ERROR): (?P<method>\w+) \(([\w.]+\.(?P=method))\)$",  # unittest, from Python 3.11
            r"^(?:FAIL|ERROR): (\w+ \(.+\))$",
            r"^ *--- FAIL: (\S+)",  # Go
            r"^test (.+) \.\.\. FAILED$",  # cargo
            r"^ *not ok \d+ (?:- )?((?!.*# (?:TODO|SKIP)).+)",  # TAP
            r"^\d+:\d\d \+[-+~\d ]+: (.+) \[E\] *$",  # Dart
            r"^ *● ((?!Console$).+)",  # jest
            r"^ *FAIL:? +(?!\S+(?: \([\d.]+ ?m?s\))?$)(.+)",  # vitest
            r"^ *✖ (.+) \([\d.]+ms\)$",  # node
        )
    ),
    re.M,
)
# By exit code, since the words alone could be any test's output.
_NO_TESTS = {
    0: r"^[#ℹ] tests 0$|^Ran 0 tests|^\? .*\[no test files\]$|^running 0 tests$",
    1: r'^No tests? (files )?found, exiting with code 1|^(Error: )?Test directory "test" (not found|does not appear)',
    4: r"^error: no tests to run",
    5: r"no tests ran|^NO TESTS RAN",
    65: r'^No test files were passed and the default "test/" directory',
    79: r"^No tests (ran|were found)",
}
_PASSES = re.compile(
    r"^=* ?(?:\d+ \w+, )*(\d+) passed\b.* in [\d.]+s"  # pytest
    r"|^ *Tests:? .*?(\d+) passed"  # jest and vitest
    r"|^[#ℹ] pass (\d+)$"  # node
    r"|^test result: \w+\. (\d+) passed"  # cargo
    r"|^\d+:\d\d \+(\d+)[-~\d ]*: (?:All|Some) tests"  # Dart
    r"|^ *(\d+) passing\b",  # mocha
    re.M,
)
_NO_PASSES = re.compile(r"(?m)^=* ?(?:\d+ \w+, )*\d+ (?:skipped|deselected|xfailed|failed|warnings?) in [\d.]+s")
_UNITTEST = re.compile(r"(?m)^Ran (\d+) tests? in .*\s+(?:OK|FAILED)(.*)")
_STOPPED_EARLY = re.compile(r"(?m)^!+ (?:stopping after|Interrupted:|xdist\.dsession\.Interrupted)")


def passes(output: str) -> int | None:
    """How many tests passed, by the runner's closing lines."""
    counts = [int(match[match.lastindex or 0]) for match in _PASSES.finditer(output)]
    counts += [int(ran) - sum(map(int, re.findall(r"\d+", others))) for ran, others in _UNITTEST.findall(output)]
    return sum(counts) if counts or _NO_PASSES.search(output) else None


def stopped_early(output: str) -> bool:
    return bool(_STOPPED_EARLY.search(output))


def failing_tests(output: str) -> list[str]:
    return list(dict.fromkeys(match[match.lastindex or 0].strip() for match in _FAILING.finditer(output)))


def says_no_tests(exit_code: int, output: str) -> bool:
    if exit_code not in _NO_TESTS or not re.search(_NO_TESTS[exit_code], output, re.M):
        return False
    # One command may run several packages.
    return not (failing_tests(output) or passes(output) or re.search(r"(?m)^ok\s", output))
