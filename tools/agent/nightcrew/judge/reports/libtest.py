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
_SECTION = re.compile(r"---- (.+) stdout ----")
PANIC = re.compile(r"(?m)^thread '.*'(?: \(\d+\))? panicked at (\S+:\d+):$")
"""This captures the place of a panic, whose words follow on the next lines."""
_BACKTRACE = re.compile(r"(?m)^stack backtrace:(?:\n +\S.*)*|^note: .*`RUST_BACKTRACE=.*")
_OUTCOMES: dict[str, Outcome] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}


def read(text: str, folder: str) -> Report:
    """Return the report that cargo's output makes up. `folder` is where the tests ran."""
    cases = []
    group = ""
    unfinished_programs = 0
    # Between a heading and the result come the tests' own words, which could look like anything.
    in_quoted_output = False
    printed: dict[tuple[str, str], list[str]] = {}
    section: list[str] = []
    for line in text.split("\n"):
        program = _PROGRAM.fullmatch(line)
        case = _CASE.fullmatch(line)
        if line.startswith("test result: "):
            unfinished_programs -= 1
            in_quoted_output = False
        elif in_quoted_output or line in ("failures:", "successes:"):
            in_quoted_output = True
            heading = _SECTION.fullmatch(line)
            if heading:
                section = printed.setdefault((group, _LINE_NUMBER.sub("", heading[1])), [])
            elif line in ("failures:", "successes:"):
                section = []
            else:
                section.append(line)
        elif START.fullmatch(line):
            unfinished_programs += 1
        elif program:
            group = _group(program)
        elif case:
            cases.append(Case(group, _LINE_NUMBER.sub("", case["name"]), _OUTCOMES[case["result"]]))
    flaw = "is cut off" if unfinished_programs else ""
    explained = (_with_message(case, printed.get((case.group, case.name), [])) for case in cases)
    return replace(Report.of(explained, folder, flaw), transcript=text)


def _with_message(case: Case, printed: list[str]) -> Case:
    return case._replace(message=message_in("\n".join(printed))) if case.outcome == "failed" else case


def message_in(output: str) -> str:
    """Return what a failed test printed, with the words of its panic first, and without a backtrace."""
    output = _BACKTRACE.sub("", output)
    panic = PANIC.search(output)
    if not panic:
        return output
    return f"{output[panic.end() :].strip()}\n{output[: panic.start()]}\n  at {panic[1]}"


def _group(program: re.Match[str]) -> str:
    if program["documented_crate"]:
        return f"{program['documented_crate']} doc-tests"
    return f"{program['binary']} {program['source']}"
