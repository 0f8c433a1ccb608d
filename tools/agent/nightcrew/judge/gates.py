"""Running one of a component's commands."""

import re
import shlex
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol, Self

from nightcrew.judge.excerpt import Excerpt
from nightcrew.judge.reports import console
from nightcrew.judge.reports.files import read_text
from nightcrew.judge.reports.report import Report, Unreadable
from nightcrew.model.component import Component
from nightcrew.model.evidence import GateOutcome, GateResult
from nightcrew.model.secrets import Secrets
from nightcrew.model.text import counted, fenced, head, span, tail
from nightcrew.system.files import check_space, locked
from nightcrew.system.process.sandbox import Sandbox
from nightcrew.system.process.supervised import Process

_TOOL_MISSING = re.compile(r"(?m)^\S*python[\d.]*: No module named |^make.*\] Error 12[67]$|^error: no such command")


class Watcher(Protocol):
    """The worker, as gates see it."""

    def step(self, name: str) -> None: ...

    def check_in(self) -> None:
        """Called many times a second. What it raises ends the gate."""

    def new_log(self, name: str) -> Path: ...


@dataclass(frozen=True)
class GateRun:
    component: str
    gate: str
    command: str
    exit_code: int | None
    """None when it timed out."""
    seconds: float
    output: str
    """Trimmed."""
    log: Path
    report: Report | None = None
    """None unless the command has a {report}."""

    @cached_property
    def whole_output(self) -> str:
        """Nothing, where there is more than is worth reading."""
        with suppress(Unreadable):
            return read_text(self.log)
        return ""

    @property
    def passes(self) -> int | None:
        """None if the runner does not say."""
        return self.report.figures["passed"] if self.report else console.passes(self.whole_output)

    @property
    def ok(self) -> bool:
        return self.exit_code == 0 and not self._contradiction

    @property
    def is_red(self) -> bool:
        return not self.ok and not self.found_no_tests

    @property
    def found_no_tests(self) -> bool:
        if self.gate != "test" or self.exit_code is None or (self.report and self.report.cases):
            return False
        if self.exit_code == 0 and self.report:
            return not self.report.flaw
        return console.says_no_tests(self.exit_code, self.output)

    @property
    def failing_tests(self) -> list[str]:
        return (self.report.ids("failed") if self.report else []) or console.failing_tests(self.output)

    @property
    def cannot_run(self) -> bool:
        return self.exit_code in (126, 127) or (not self.ok and bool(_TOOL_MISSING.search(self.output)))

    @property
    def ending(self) -> str:
        if self.exit_code is None:
            return f"timed out after {span(self.seconds)}"
        if self.exit_code == 0 and self._contradiction:
            return f"exited 0, but its report {self._contradiction}"
        return "passed" if self.ok else "failed"

    @property
    def headline(self) -> str:
        return f"{self.gate} of {self.component} {self.ending}"

    @property
    def _contradiction(self) -> str:
        """What keeps the report from showing a pass."""
        if not self.report:
            return ""
        if failed := self.report.ids("failed"):
            return f"has {counted(len(failed), 'failing test')}"
        return self.report.flaw or ("" if self.report.cases else "lists no test")

    @property
    def quoted(self) -> str:
        ending = "" if self.exit_code is None else f"\n[exit code {self.exit_code}]"
        return fenced(f"$ {head(self.command, 2000)}\n{self.output}{ending}")

    @property
    def for_record(self) -> str:
        return f"$ {self.command}\n{tail(self.output, 4000)}\n[{self.headline}]"

    def result(self, outcome: GateOutcome = "passed") -> GateResult:
        return GateResult(
            component=self.component, gate=self.gate, command=self.command, seconds=self.seconds, outcome=outcome
        )


@dataclass(frozen=True)
class Gates:
    env: Mapping[str, str]
    secrets: Secrets
    timeout: float
    serial_lock: Path
    watcher: Watcher
    sandbox: Sandbox | None

    def run(self, root: Path, component: Component, gate: str, command: str) -> GateRun:
        log = self.watcher.new_log(f"{component.name}-{gate}.log")
        if not (root / component.path).is_dir():
            return GateRun(component.name, gate, command, 127, 0, f"There is no folder {component.path}.", log)
        self.watcher.step(f"{gate} {component.name}")
        # Each run has a new folder, so no report is ever stale. It is removed, since no secret in it is masked.
        with TemporaryDirectory(prefix="nightcrew-", ignore_cleanup_errors=True) as scratch:
            report_file, folder = Path(scratch, "report"), root / component.path
            script = command.replace("{report}", shlex.quote(str(report_file)))
            argv = ["/bin/sh", "-c", script]
            argv = self.sandbox.wrap(argv, folder, (root, Path(scratch)), self.env) if self.sandbox else argv
            with self._turn(component.serial_gates and gate != "deploy"):
                started = time.monotonic()
                exit_code = self._execute(argv, folder, log, excerpt := Excerpt())
                seconds = round(time.monotonic() - started, 2)
            report = _read_report(report_file, folder) if script != command else None
            for place in (root, Path(scratch)) if exit_code or (report and report.flaw) else ():
                check_space(place, str(excerpt))
        if report and report.transcript:
            with log.open("ab") as file:
                file.write(said := self.secrets.mask(report.transcript).encode())
            excerpt.feed(said)
        return GateRun(component.name, gate, command, exit_code, seconds, str(excerpt), log, report)

    def for_deploy(self, variables: Mapping[str, str]) -> Self:
        """Outside the sandbox, which would hide the keys that a deploy needs."""
        return replace(self, env={**self.env, **variables}, sandbox=None)

    def _execute(self, argv: list[str], folder: Path, log: Path, excerpt: Excerpt) -> int | None:
        deadline, late = time.monotonic() + self.timeout, False
        with (
            log.open("wb", buffering=0) as file,
            Process(argv, cwd=folder, env=self.env, secrets=self.secrets, merge_stderr=True) as process,
        ):
            for output in process.output():
                if output:
                    file.write(output.data)
                    excerpt.feed(output.data)
                self.watcher.check_in()
                if late := time.monotonic() > deadline:
                    process.stop()
        return None if late else process.exit_code

    @contextmanager
    def _turn(self, serial: bool) -> Iterator[None]:
        while serial:
            with locked(self.serial_lock) as held:
                if held:
                    yield
                    return
            # Polled, so that the lease is renewed during the wait.
            self.watcher.check_in()
            time.sleep(0.05)
        yield


def _read_report(path: Path, folder: Path) -> Report:
    from nightcrew.judge.reports.read import read_report  # Five parsers, which many projects never need.

    return read_report(path, folder)
