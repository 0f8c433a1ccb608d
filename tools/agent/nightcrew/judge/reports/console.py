"""What can be told from a runner's ordinary output, where there is no report."""

import re

_FAILING = re.compile(
    "|".join(
        (
            r"^(?:FAILED|ERROR) (\S+\.py(?:::.+?)?)(?: - .*)?$",  # pytest
            r"^(?:FAIL|ERROR): (\w+ \(.+\))$",  # unittest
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
    1: r'^No tests? (files )?found, exiting with code 1|^(Error: )?Test directory "test" (not found|does not appear)',
    4: r"^error: no tests to run",
    5: r"no tests ran|^NO TESTS RAN",
    65: r'^No test files were passed and the default "test/" directory',
    79: r"^No tests (ran|were found)",
}


def failing_tests(output: str) -> list[str]:
    return list(dict.fromkeys(match[match.lastindex or 0].strip() for match in _FAILING.finditer(output)))


def says_no_tests(exit_code: int, output: str) -> bool:
    return exit_code in _NO_TESTS and bool(re.search(_NO_TESTS[exit_code], output, re.M)) and not failing_tests(output)
