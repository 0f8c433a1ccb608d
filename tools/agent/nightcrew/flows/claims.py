"""Choosing and claiming a run's next task."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import islice
from secrets import token_hex
from statistics import median

from nightcrew.errors import NeedsPerson, TryLater
from nightcrew.flows.outcome import Outcome, Summary
from nightcrew.flows.project import Project
from nightcrew.flows.run import Run
from nightcrew.flows.stalls import Stalls
from nightcrew.flows.worker import Worker
from nightcrew.judge.excuses import failures
from nightcrew.judge.gates import GateRun
from nightcrew.judge.verdict import Stalled
from nightcrew.model import layout
from nightcrew.model.claim import Claim, free
from nightcrew.model.lease import Tenant
from nightcrew.model.schedule import Schedule
from nightcrew.model.state import State
from nightcrew.model.task import Status, Task, TaskRef
from nightcrew.model.text import listed
from nightcrew.model.work import Work
from nightcrew.store.kept_work import KeptWork
from nightcrew.store.store import Transaction
from nightcrew.system.machine import known_dead, this_process


@dataclass(frozen=True)
class Claimed:
    claim: Claim
    task: Task
    base: str
    finished: Work | None
    """Work that an earlier run left unjudged. No agent run has been counted for it."""
    begun: Work | None
    """Work that was sent back, and that its run had no time to mend."""


@dataclass
class Pick:
    """What one look at the tasks came to."""

    claimed: Claimed | None = None
    spent: list[Outcome] = field(default_factory=list)
    """Tasks that turned out to have no attempt left."""
    unvetted: Transaction | None = None
    """Set when the gates must be tried on the base first."""
    overdrawn: str = ""


def schedule_for(project: Project, names: list[str]) -> Schedule:
    limits = project.settings.limits
    tenant = Tenant(this_process(), token_hex(8), timedelta(seconds=limits.stale_after), known_dead)
    return Schedule(names, [c.name for c in project.components if c.shared], tenant, limits.max_runners)


class Claims:
    def __init__(self, run: Run, schedule: Schedule, summary: Summary) -> None:
        self._run, self._schedule, self._summary = run, schedule, summary
        self._store, self._components = run.project.store, run.project.components
        self._kept = KeptWork(self._store)
        self._taken: set[TaskRef] = set()
        self._vetted: set[str] = set()
        self.stalls = Stalls(run.project)

    def next(self, worker: Worker) -> Claimed | None:
        while True:
            worker.check_in()
            pick = self._store.transact("give up on tasks with no attempt left", self.pick)
            self.accept(pick)
            if pick.overdrawn:
                raise TryLater(pick.overdrawn)
            if not pick.unvetted:
                return pick.claimed
            self._vet(worker, pick.unvetted)

    def pick(self, transaction: Transaction) -> Pick:
        """Part of a transaction, so it may run again: only `accept` changes what this run remembers."""
        state, pick = transaction.state, Pick()
        finished = self._kept.finished(state)
        while self._may_take_more() and (ref := next(self._order(transaction), None)):
            task = state[ref]
            work = finished.get(ref) or self._kept_in(task, Status.PENDING_TEST)
            if not work and task.attempts >= self._run.limits.max_retries:
                pick.spent.append(_give_up(state, ref))
                continue
            if not work and (overdrawn := self._run.budget.overdrawn(state)):
                pick.overdrawn = overdrawn
            elif ref.component in self._vetted and self._can_judge(ref, task):
                pick.claimed = self._claim(transaction, ref, work)
            else:
                pick.unvetted = transaction
            break
        return pick

    def accept(self, pick: Pick) -> None:
        self._summary.outcomes += pick.spent
        if pick.claimed:
            self._taken.add(pick.claimed.claim.ref)

    def stall(self, ref: TaskRef, stalled: Stalled) -> None:
        """The task may be taken again, once a repair has landed."""
        self.stalls.add(ref, stalled)
        self._taken.discard(ref)

    def _order(self, transaction: Transaction) -> Iterator[TaskRef]:
        stalled = self.stalls.obstacles(transaction.state, transaction.landing or transaction.tip.code)
        return self._schedule.order(transaction.state, self._taken | stalled.keys())

    def _may_take_more(self) -> bool:
        # A task that the clock cuts short is money spent for nothing.
        usual = median([outcome.seconds for outcome in self._summary.outcomes if outcome.seconds] or [0])
        full = len(self._taken) >= self._run.limits.max_iterations
        self._summary.limit = "max_iterations" if full else "its time limit" if self._run.seconds_left <= usual else ""
        return not self._summary.limit

    def _kept_in(self, task: Task, status: Status) -> Work | None:
        return self._kept.on_branch(task.kept_branch) if task.status == status else None

    def _claim(self, transaction: Transaction, ref: TaskRef, work: Work | None) -> Claimed:
        state, claim = transaction.state, Claim(ref, self._schedule.tenant)
        # Finished work under a dead worker's claim was charged when its agent started.
        charged = work is not None and state[ref].status == Status.IN_PROGRESS
        begun = None if work else self._kept_in(state[ref], Status.TEST_FAILED)
        claim.take(state)
        if not charged:
            claim.charge(state)
        if not work:
            self._run.budget.count_agent_run(state, ref.component)
        transaction.subject = f"{transaction.subject}, claim {ref}" if transaction.landing else f"claim {ref}"
        return Claimed(claim, state[ref], transaction.landing or transaction.tip.code, work, begun)

    def _can_judge(self, ref: TaskRef, task: Task) -> bool:
        return bool(task.verify or self._components[ref.component].test)

    def _vet(self, worker: Worker, seen: Transaction) -> None:
        """Stop before any money is spent, if the tasks ahead cannot be done or cannot be judged."""
        run, state = self._run, seen.state
        ahead = list(islice(self._order(seen), run.limits.max_iterations - len(self._taken)))
        for ref in ahead:
            if not self._can_judge(ref, state[ref]):
                raise NeedsPerson(
                    f"There is nothing to judge {ref} by. Set `test` under [components.{ref.component}] "
                    f"in {layout.CONFIG}, or give the task a `verify` command."
                )
        run.adapter.executable()
        if run.project.settings.landing == "pull_request" and not (run.project.forge and run.project.forge.token):
            raise NeedsPerson(
                'landing = "pull_request" needs a remote on a forge, and NIGHTCREW_FORGE_TOKEN. '
                "Set that, or land on this machine with NIGHTCREW_LANDING=push and --local."
            )
        names = {ref.component for ref in ahead} - self._vetted
        worker.begin("base", "Try the gates before any change", "base")
        in_repair = {ref.component for ref in ahead if state[ref].repair}
        for each in run.baseline.survey(
            worker.bench, seen.tip.code, self._components.with_dependants(names), in_repair
        ):
            run.observer.warn(_warning(each))
        self._vetted |= names


def _warning(run: GateRun) -> str:
    if run.found_no_tests:
        return f"{run.component} has no tests yet. A change lands if it adds one that passes, or passes its `verify`."
    if failures(run):
        return f"Before any change, {run.headline}. These failures are excused: {listed(failures(run), 5)}"
    hint = " With {report} in `test`, its failures could be excused." * (run.gate == "test" and not run.report)
    return f"Before any change, {run.headline}. Only a change that mends that can land.{hint} Log: {run.log}"


def _give_up(state: State, ref: TaskRef) -> Outcome:
    task = state[ref]
    last = "the last one was cut short by a crash" if task.status == Status.IN_PROGRESS else task.reason
    state.move(ref, Status.FAILED, reason=f"out of attempts: {last}".rstrip(": "))
    free(state, ref)
    return Outcome(ref, state[ref])
