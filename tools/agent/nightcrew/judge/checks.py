"""The gates on a candidate, with allowances for a red base, a package without tests, and a flaky test."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from nightcrew.judge.baseline import Baseline, unusable
from nightcrew.judge.change_parts import ChangeParts
from nightcrew.judge.excuses import failures, new_failures
from nightcrew.judge.gates import GateRun
from nightcrew.judge.judge_checkout import JudgeCheckout
from nightcrew.judge.verdict import Rejected, Stalled
from nightcrew.model.component import Component
from nightcrew.model.evidence import GateOutcome, GateResult
from nightcrew.model.task import Task
from nightcrew.model.text import bullets, listed, one_line, paragraphs
from nightcrew.system.git.trees import Change


@dataclass(frozen=True)
class Check:
    """A gate that does not stand in the way."""

    component: Component
    run: GateRun
    outcome: GateOutcome = "passed"
    excused: list[str] = field(default_factory=list)
    flaky: list[str] = field(default_factory=list)


class Checks:
    def __init__(
        self, baseline: Baseline, bench: JudgeCheckout, split: ChangeParts, task: Task, home: Component
    ) -> None:
        self.baseline, self._bench, self._task, self._home = baseline, bench, task, home
        self._split, self._work = split, split.work
        self._setups: dict[str, GateRun] = {}
        self.done: list[Check] = []
        self.leftovers: dict[str, Change] = {}
        """What the gates changed in the candidate's checkout."""

    @property
    def results(self) -> list[GateResult]:
        return [*(run.result() for run in self._setups.values()), *(c.run.result(c.outcome) for c in self.done)]

    @property
    def tests(self) -> list[Check]:
        return [check for check in self.done if check.run.gate == "test"]

    def run(self, components: Iterable[Component]) -> Rejected | Stalled | None:
        """Returns what stands in the way."""
        steps = [(each, gate, command) for each in components for gate, command in each.checks.items()]
        self._bench.load(self._work.commit)
        for step in steps + ([(self._home, "verify", self._task.verify)] if self._task.verify else []):
            check = self._check(*step)
            if not isinstance(check, Check):
                return check
            self.done.append(check)
        self._note_checkout()
        return None

    def base(self, component: Component, gate: str = "test") -> GateRun:
        return self.baseline.of(self._bench, self._work.base, component, gate)

    def _check(self, component: Component, gate: str, command: str) -> Check | Rejected | Stalled:
        run = self._bench.run(self._work.commit, component, gate, command)
        if run.found_no_tests:
            return Check(component, run, "no_tests")
        if run.ok and gate == "verify" and run.passes == 0:
            return Rejected(self._work, f"verify of {component.name} ran no test that passed", run.quoted)
        if run.ok:
            return Check(component, run)
        self._note_checkout()
        first = self._excused(component, run)
        if isinstance(first, Check) or run.gate != "test" or run.exit_code is None:
            return first
        # A pass that needs what the first run left behind is no pass.
        self._bench.load(self._work.commit)
        rerun = self._bench.run(self._work.commit, component, gate, command)
        second = Check(component, rerun) if rerun.ok else self._excused(component, rerun)
        if not isinstance(second, Check):
            return second
        flaky = [name for name in run.failing_tests if name not in second.excused] or [f"test of {component.name}"]
        return Check(component, rerun, "passed_on_rerun", second.excused, flaky)

    def _excused(self, component: Component, run: GateRun) -> Check | Rejected | Stalled:
        named = f": {one_line(listed(run.failing_tests, 3))}" if run.gate == "test" and run.failing_tests else ""
        rejected = Rejected(self._work, run.headline + named, run.quoted)
        if run.gate == "setup":
            self._blame_setup(run)
        if run.gate in ("setup", "verify") or (self._task.repair and component == self._home):
            return rejected
        base = self.base(component, run.gate)
        if not base.is_red:
            return rejected
        # A flake of the base's must not excuse a real failure.
        base = self.baseline.confirmed(self._bench, self._work.base, component, run.gate)
        if not base.is_red:
            return rejected
        if not failures(base):
            return Stalled(self._work, base)
        new = new_failures(run, base, component, self._split)
        if new is None:
            return rejected
        if not new:
            return Check(component, run, "excused", list(failures(run)))
        advice = f"The other failures were there before, and are not yours to mend. These are new:\n{bullets(new, 30)}"
        return Rejected(self._work, f"{run.headline}: {one_line(listed(new, 3))}", paragraphs(advice, run.quoted))

    def _blame_setup(self, run: GateRun) -> None:
        """A registry that is down, or a tool that has gone, is not the task's fault."""
        again = self._bench.set_up(self._work.base, self._bench.components[run.component])
        if again and (again.cannot_run or not self._task.repair):
            raise unusable(again)

    def _note_checkout(self) -> None:
        """Before the bench turns to another commit."""
        self._setups |= self._bench.setups if self._bench.holds(self._work.commit) else {}
        self.leftovers |= {change.path: change for change in self._bench.leftovers(self._work.commit)}
