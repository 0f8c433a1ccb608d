"""This module tells from a failed command's output which program or script it did not find."""

import posixpath
import re
from typing import Literal, NamedTuple

from nightcrew.judge.gates import GateRun
from nightcrew.judge.scripts import scripts_run_by

Kind = Literal["program", "script", "module", "target"]

_NOT_FOUND = 127
_NAME = r"['\"`‘]?(?P<name>[^\n'\"`’:]{1,300}?)['\"`’]?"
# Each of these matches a line that names what is missing. The first to match counts.
_SIGNS: tuple[tuple[Kind, str], ...] = (
    # Shells: "sh: 1: jest: not found", "bash: line 1: ./run.sh: No such file or directory"
    ("program", rf"^(?:\S*sh|\S+: (?:line )?\d+): (?:exec: )?{_NAME}: (?:command )?not found$"),
    ("program", rf"^(?:\S*sh|env|make(?:\[\d+\])?): (?:line \d+: )?{_NAME}: No such file or directory$"),
    ("program", rf"^\w+: failed to run command {_NAME}: No such file"),
    # Package managers: cargo, uv, Poetry, npx, and `pnpm exec`
    ("program", rf"^error: (?:no such command|Failed to spawn): {_NAME}$"),
    ("program", rf"^Command not found: {_NAME}$"),
    ("program", r"npx canceled due to missing packages.*?\[\"(?P<name>@?[^@\"]+)"),
    ("target", rf"Missing script: {_NAME}$"),
    ("target", rf"(?:Command|script named) \"{_NAME}\"(?: not found|\.)"),
    ("target", rf"^make.*No rule to make target {_NAME}\.  Stop"),
    # Interpreters
    ("module", r"^\S*python[\d.]*: (?:Error while finding module .*)?No module named '?(?P<name>[\w.]+)"),
    ("script", rf"^\S*sh: \d+: (?:cannot|Can't) open {_NAME}(?:: No such file|$)"),
    ("script", rf"^\S*[Pp]ython[\d.]*: can't open file {_NAME}: \[Errno 2\]"),
    ("script", rf"^Error: Cannot find module {_NAME}$"),
    ("script", rf"^Can't open perl script {_NAME}: No such file"),
    ("script", rf"^(?:\S*ruby: No such file or directory --|Could not find file) {_NAME}(?: \(LoadError\))?$"),
)


class Missing(NamedTuple):
    """This is what a command needs in order to start, and did not find."""

    name: str
    """This is empty if only the exit code tells that something is missing."""
    kind: Kind
    """A script is a file, a module is Python's, and a target is one of a Makefile or a package.json."""
    is_named: bool
    """The command names it itself. Otherwise something that the command starts has called it."""

    def __str__(self) -> str:
        if not self.name:
            return "a program that it calls"
        return f"the {'script' if self.kind == 'target' else self.kind} `{self.name}`"


def missing_program(gate_run: GateRun) -> Missing | None:
    """Return the program or script for the lack of which a gate failed, if it did."""
    if gate_run.ok or gate_run.exit_code is None:
        return None
    # A test may print such words too, but then the runner has started.
    if gate_run.passes or gate_run.failing_tests:
        return None
    for kind, pattern in _SIGNS:
        for match in re.finditer(pattern, gate_run.output, re.M):
            missing = _as_missing(kind, match["name"], gate_run)
            if missing:
                return missing
    return Missing("", "program", is_named=False) if gate_run.exit_code == _NOT_FOUND else None


def _as_missing(kind: Kind, name: str, gate_run: GateRun) -> Missing | None:
    command = gate_run.command
    script = _script_called(name, command)
    if script:
        return Missing(script, "script", is_named=True)
    if kind == "script":
        # This is a file that a script imports, and so an ordinary failure.
        return None
    is_named = re.search(rf"(?<![\w.-]){re.escape(name.removesuffix('.__main__'))}(?![\w-])", command) is not None
    if kind == "target" and re.search(r"\b(?:exec|dlx)\b", command):
        kind = "program"
    return Missing(name, kind, is_named) if is_named or gate_run.cannot_run else None


def _script_called(name: str, command: str) -> str:
    """Return the script of the command that a message means. Messages give it from whichever folder they like."""
    path = posixpath.normpath(name)
    for script in sorted(scripts_run_by(command, "")):
        if f"/{script}".endswith(f"/{path}") or path.endswith(f"/{script}"):
            return script
    return ""
