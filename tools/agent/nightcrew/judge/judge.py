"""Deciding whether work may land, cheapest check first."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from nightcrew.judge.baseline import Baseline, unusable
from nightcrew.judge.bench import Bench
from nightcrew.judge.gates import GateRun
from nightcrew.judge.policy import Policy
from nightcrew.judge.verdict import Parked, Passed, Rejected, Verdict
from nightcrew.model.component import Component, Components
from nightcrew.model.fingerprint import affected_by
from nightcrew.model.task import Status, Task
from nightcrew.model.text import one_line
from nightcrew.model.work import Work
from nightcrew.store.store import Store
from nightcrew.system.repository import Change


@dataclass(frozen=True)
class Judge:
    store: Store
    components: Components
    policy: Policy
    baseline: Baseline
    bench: Bench

    def judge(self, work: Work, task: Task, home: Component) -> Verdict:
        if work.result.blocked.strip():
            return Parked(work, Status.BLOCKED, one_line(work.result.blocked, 1000))
        verdict = self._once(work, task, home, ())
        rewrites = self._rewrites(work)
        if not rewrites:
            return verdict
        own = {change.path for change in self.store.repository.changes(work.base, work.commit)}
        return self._once(self.store.amend(work, rewrites), task, home, {c.path for c in rewrites} - own)

    def _once(self, work: Work, task: Task, home: Component, rewritten: Collection[str]) -> Verdict:
        paths = [change.path for change in self.store.repository.changes(work.base, work.commit)]
        if not set(paths).difference(rewritten):
            return _no_change(work)
        if breaches := self.policy.breaches(work, home, rewritten):
            detail = "\n".join(f"- {breach}. {breach.advice}" for breach in breaches)
            return Rejected(work, "; ".join(map(str, breaches)), detail)
        affected = affected_by(paths, self.components, home)
        steps = [(each, gate, command) for each in affected for gate, command in each.checks.items()]
        runs = []
        self.bench.load(work.commit)
        for component, gate, command in steps + ([(home, "verify", task.verify)] if task.verify else []):
            runs.append(self.bench.run(work.commit, component, gate, command))
            if not runs[-1].ok:
                return self._failed(work, runs[-1])
        results = [run.result for run in (*self.bench.setups.values(), *runs)]
        return Passed(work, results, [component.name for component in affected])

    def _failed(self, work: Work, run: GateRun) -> Rejected:
        # A registry that is down, or a tool that has gone, is not the task's fault.
        if run.gate == "setup" or (run.cannot_run and run.gate != "verify"):
            again = self.bench.run(work.base, self.components[run.component], run.gate, run.command)
            if again.cannot_run or (again.gate == "setup" and not again.ok):
                raise unusable(again)
        return Rejected(work, run.headline, run.quoted)

    def _rewrites(self, work: Work) -> list[Change]:
        """Tracked files that a formatter or a package manager changed."""
        changes = self.bench.leftovers(work.commit)
        return [c for c in changes if c.old and c.new and c.path not in self.policy.protection]


def _no_change(work: Work) -> Verdict:
    work = replace(work, commit=work.base)
    if said := one_line(work.result.already_done, 1000):
        return Parked(work, Status.NEEDS_REVIEW, f"the agent changed nothing, and says it is already done: {said}")
    advice = "Make the change in the files. If none is needed, answer `already_done`; if you cannot, `blocked`."
    return Rejected(work, "no change was made", advice)
