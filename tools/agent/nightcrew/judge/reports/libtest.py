"""The output of `cargo test`. Stable Rust has no other report."""

import re
from dataclasses import replace

from nightcrew.judge.reports.report import Case, Outcome, Report

START = re.compile(r"^running \d+ tests?$", re.M)
_PROGRAM = re.compile(r" *(?:Running (?:unittests )?(.+) \(.*?([\w-]+)-[0-9a-f]+\)|Doc-tests (\S+))")
_CASE = re.compile(r"test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. (ok|FAILED|ignored)\b.*")
_OUTCOMES: dict[str, Outcome] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}


def read(text: str, folder: str) -> Report:
    cases, group, unfinished, quoting = [], "", 0, False
    for line in text.split("\n"):
        if line.startswith("test result: "):
            unfinished, quoting = unfinished - 1, False
        elif quoting or line in ("failures:", "successes:"):
            quoting = True
        elif START.fullmatch(line):
            unfinished += 1
        elif program := _PROGRAM.fullmatch(line):
            group = f"{program[3]} doc-tests" if program[3] else f"{program[2]} {program[1]}"
        elif case := _CASE.fullmatch(line):
            # A doc test's name holds its line, which any edit above it shifts.
            cases.append(Case(group, re.sub(r" ?\(line \d+\)", "", case[1]), _OUTCOMES[case[2]]))
    return replace(Report.of(cases, folder, "is cut off" if unfinished else ""), transcript=text)
