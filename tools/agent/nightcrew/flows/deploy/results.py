"""What `nightcrew test` has to report."""

from dataclasses import dataclass, field
from typing import Literal

from nightcrew.errors import NeedsPerson
from nightcrew.flows.report.outcome import Stop
from nightcrew.judge.gates import GateRun
from nightcrew.judge.reports.coverage import Coverage
from nightcrew.model.text import counted


@dataclass
class Tested:
    component: str
    runs: list[GateRun]
    coverage: Coverage | None = None
    deploy: Literal["", "deployed", "failed", "skipped"] = ""
    deploy_reason: str = ""

    @property
    def failed(self) -> list[GateRun]:
        return [run for run in self.runs if run.is_red]

    @property
    def result(self) -> Literal["green", "red", "unchecked"]:
        if self.failed:
            return "red"
        return "green" if any(run.ok for run in self.runs) else "unchecked"

    @property
    def failing_tests(self) -> list[str]:
        return [name for run in self.failed if run.gate == "test" for name in run.failing_tests]

    @property
    def figures(self) -> dict[str, int] | None:
        return next((run.report.figures for run in self.runs if run.report), None)

    @property
    def headline(self) -> str:
        parts = [f"{run.gate} {'found no tests' if run.found_no_tests else run.ending}" for run in self.runs]
        if self.figures and (total := sum(self.figures.values())):
            parts.append(f"{self.figures['passed']:,} of {counted(total, 'test')} passed")
        if self.coverage:
            parts.append(f"coverage {self.coverage}")
        return ", ".join(parts) or "it has no `lint` and no `test`"


@dataclass
class TestSummary:
    commit: str = ""
    tested: list[Tested] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    not_recorded: str = ""
    """Why the run, or part of it, does not count as one on the branch."""
    stop: Stop | None = None

    @property
    def trouble(self) -> str:
        red = (f"{each.component} is red: {each.headline}." for each in self.tested if each.failed)
        undeployed = (f"The deploy of {each.component} failed." for each in self.tested if each.deploy == "failed")
        return " ".join([*red, *undeployed, str(self.stop or "")]).strip()

    @property
    def exit_code(self) -> int:
        if self.stop:
            # A run that the clock cut short has not shown anything green.
            return self.stop.exit_code or 3
        if any(run.cannot_run for each in self.tested for run in each.failed):
            return NeedsPerson.exit_code
        return int(any(each.failed or each.deploy == "failed" for each in self.tested))
