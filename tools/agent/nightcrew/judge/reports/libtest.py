"""This module reads the output of `cargo test`, since stable Rust has no other report."""

import re
from dataclasses import replace

from nightcrew.judge.reports.report import Case, Outcome, Report

START = re.compile(r"^running \d+ tests?$", re.M)
"""Each test program starts its output with this line."""
# Cargo names each test program before it runs it.
_PROGRAM = re.compile(
    # Running unittests src/lib.rs (target/debug/deps/cards-1f2e3d)
    r" *(?:Running (?:unittests )?(?P<source>.+) \(.*?(?P<binary>[\w-]+)-[0-9a-f]+\)"
    # Doc-tests cards
    r"|Doc-tests (?P<documented_crate>\S+))"
)
# This matches one test's line: test deck::shuffles - should panic ... ok
_CASE = re.compile(
    r"test (?P<name>.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. (?P<result>ok|FAILED|ignored)\b.*"
)
# A doc test's name holds its line, which any edit above it shifts.
_LINE_NUMBER = re.compile(r" ?\(line \d+\)")
_OUTCOMES: dict[str, Outcome] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}


def read(text: str, folder: str) -> Report:
    """Return the report that cargo's output makes up. `folder` is where the tests ran."""
    cases = []
    group = ""
    unfinished_programs = 0
    # Between a heading and the result come the tests' own words, which could look like anything.
    in_quoted_output = False
    for line in text.split("\n"):
        program = _PROGRAM.fullmatch(line)
        case = _CASE.fullmatch(line)
        if line.startswith("test result: "):
            unfinished_programs -= 1
            in_quoted_output = False
        elif in_quoted_output or line in ("failures:", "successes:"):
            in_quoted_output = True
        elif START.fullmatch(line):
            unfinished_programs += 1
        elif program:
            group = _group(program)
        elif case:
            cases.append(Case(group, _LINE_NUMBER.sub("", case["name"]), _OUTCOMES[case["result"]]))
    flaw = "is cut off" if unfinished_programs else ""
    return replace(Report.of(cases, folder, flaw), transcript=text)


def _group(program: re.Match[str]) -> str:
    if program["documented_crate"]:
        return f"{program['documented_crate']} doc-tests"
    return f"{program['binary']} {program['source']}"
