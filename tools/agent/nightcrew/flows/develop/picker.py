"""Choosing and claiming a run's next task."""

import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from statistics import median

from nightcrew.config.agent_selector import AgentSpec
from nightcrew.errors import NeedsPerson, TryLater
from nightcrew.flows.develop.keeping import keep
from nightcrew.flows.develop.stalls import Stalls
from nightcrew.flows.project import Project
from nightcrew.flows.report.outcome import Outcome, Summary
from nightcrew.flows.runtime.context import RunContext
from nightcrew.flows.runtime.liveness import Liveness
from nightcrew.flows.runtime.worker import Worker
from nightcrew.judge.excuses import failures
from nightcrew.judge.gates import GateRun
from nightcrew.judge.verdict import Stalled
from nightcrew.model import layout
from nightcrew.model.claim import Claim, free
from nightcrew.model.result import Result
from nightcrew.model.schedule import Schedule, unmet
from nightcrew.model.state import State
from nightcrew.model.task import Status, Task, TaskRef
from nightcrew.model.text import listed
from nightcrew.model.work import Work
from nightcrew.store.kept_work import KeptWork
from nightcrew.store.recovery import RecoveryRecord, RecoveryRecords
from nightcrew.store.store import Transaction

_MOST_TAKEOVERS = 5


@dataclass(frozen=True)
class Assignment:
    claim: Claim
    task: Task
    base: str
    finished: Work | None
    """Work that an earlier run left unjudged. No agent run has been counted for it."""
    begun: Work | None
    """Work for the agent to carry on from."""
    unused: Work | None
    """What an earlier run left on this machine only, and this one does not take up."""
    choice: AgentSpec | None
    """The agent that is paid for."""


@dataclass
class PickResult:
    """What one look at the tasks came to."""

    seen: Transaction
    claimed: Assignment | None = None
    spent: list[Outcome] = field(default_factory=list)
    """Tasks that turned out to have no attempt left."""
    unkept: dict[TaskRef, Work] = field(default_factory=dict)
    """The work on those that a crash left on this machine."""
    unvetted: bool = False
    """The gates must be tried on the base first."""
    refusal: TryLater | None = None


def schedule_for(project: Project, names: list[str], liveness: Liveness) -> Schedule:
    limits, shared = project.settings.limits, [each.name for each in project.components if each.shared]
    need_specs, claimant = (
        [each.name for each in project.components if each.require_spec],
        liveness.claimant(limits.stale_after),
    )
    return Schedule(names, shared, claimant, limits.max_runners, need_specs, project.settings.bot_name)


class TaskPicker:
    """Shared by a run's workers."""

    def __init__(self, run: RunContext, schedule: Schedule, summary: Summary, *, resume: bool) -> None:
        self._run, self._schedule, self._summary, self._resume = run, schedule, summary, resume
        self._store, self._components = run.project.store, run.project.components
        self._kept, self._memos = KeptWork(self._store), RecoveryRecords(run.project.repository)
        self._taken: set[TaskRef] = set()
        self._cut_short: set[TaskRef] = set()
        self._vetted: set[str] = set()
        self._vetting = threading.Lock()
        self._closed = False
        self._patience = run.outage_timeout
        self.stalls = Stalls(run.project)

    def next(self, worker: Worker) -> Assignment | None:
        while True:
            worker.check_in()
            with self._store.turn():
                pick = self._store.transact("give up on tasks with no attempt left", self.pick, patience=self._patience)
                self.accept(pick)
                awaited = None if pick.claimed or pick.unvetted or pick.refusal else self._awaited(pick.seen)
            if pick.refusal:
                raise pick.refusal
            if pick.unvetted:
                self._vet_once(worker, pick.seen)
            elif awaited:
                if worker.activity.subject != str(awaited):
                    worker.begin(str(awaited), pick.seen.state[awaited].title, awaited.slug)
                worker.idle("wait for another worker")
            else:
                return pick.claimed

    def pick(self, transaction: Transaction) -> PickResult:
        """Part of a transaction, so it may run again. `accept` must follow within the same turn at the store."""
        state, pick = transaction.state, PickResult(transaction)
        if not self._may_take_more():
            return pick
        for ref in (ref for ref in self._order(transaction) if not unmet(state, ref)):
            if self._consider(pick, ref):
                return pick
        pick.refusal = pick.refusal or self._schedule.paused(state, self._taken)
        return pick

    def _consider(self, pick: PickResult, ref: TaskRef) -> bool:
        """Returns whether to look no further."""
        project, state = self._run.project, pick.seen.state
        task, (left, is_current) = state[ref], self._memos.usable(state, ref)
        memo = left if is_current else None
        finished, used = self._finished(task, memo), task.attempts - bool(memo and memo.refund)
        if not finished and used >= self._run.limits.max_retries:
            pick.spent.append(_give_up(state, ref))
            pick.unkept |= {ref: left.work} if left else {}
            return False
        lineup = (
            project.agent_selector.for_review()
            if finished
            else project.agent_selector.for_task(ref.component, task, used + 1)
        )
        if lineup and (refusal := project.refusal(state, lineup)):
            pick.refusal = pick.refusal or refusal
            return False
        pick.refusal = None
        if ref.component in self._vetted and self._can_judge(ref, task):
            pick.claimed = self._claim(pick.seen, ref, finished, memo, left)
        else:
            pick.unvetted = True
        return True

    def accept(self, pick: PickResult) -> None:
        self._summary.outcomes += [self._with_work(each, pick.unkept.get(each.ref)) for each in pick.spent]
        self._run.meter.recorded = pick.seen.state.spent_today()
        if pick.claimed:
            self._taken.add(pick.claimed.claim.ref)

    def _with_work(self, spent: Outcome, work: Work | None) -> Outcome:
        if not (work and (branch := keep(self._run, spent.ref, spent.task, work))):
            return spent
        with suppress(TryLater):
            self._store.transact(f"keep {spent.ref}", lambda each: each.state.update(spent.ref, kept_branch=branch))
        return replace(spent, task=spent.task.but(kept_branch=branch))

    def close(self) -> None:
        self._closed = True

    def stall(self, ref: TaskRef, stalled: Stalled) -> None:
        """The task may be taken again, once a repair has landed."""
        with self._store.turn():
            self.stalls.add(ref, stalled)
            self._taken.discard(ref)

    def take_again(self, ref: TaskRef) -> None:
        """For a task that a pause cut short."""
        with self._store.turn():
            self._cut_short.add(ref)
            self._taken.discard(ref)

    def _order(self, transaction: Transaction) -> Iterator[TaskRef]:
        return self._schedule.order(transaction.state, self._passed_over(transaction))

    def _awaited(self, seen: Transaction) -> TaskRef | None:
        return self._schedule.awaited(seen.state, self._passed_over(seen)) if self._may_take_more() else None

    def _passed_over(self, transaction: Transaction) -> set[TaskRef]:
        return self._taken.union(self.stalls.obstacles(transaction.state, transaction.landing or transaction.tip.code))

    def _may_take_more(self) -> bool:
        # A task that the clock cuts short is money spent for nothing.
        usual = median([outcome.seconds for outcome in self._summary.outcomes if outcome.seconds] or [0])
        full = len(self._taken) >= self._run.limits.max_iterations
        self._summary.limit = "max_iterations" if full else "its time limit" if self._run.seconds_left <= usual else ""
        return not self._summary.limit and not self._closed

    def _finished(self, task: Task, memo: RecoveryRecord | None) -> Work | None:
        # Work whose gates kill the machine each time must not hold up the queue for ever.
        if task.takeovers >= _MOST_TAKEOVERS:
            return None
        if memo and memo.finished:
            return memo.work
        unjudged = task.status == Status.PENDING_TEST or task.awaits_judge
        return self._kept.on_branch(task.kept_branch) if unjudged else None

    def _begun(self, ref: TaskRef, task: Task, memo: RecoveryRecord | None) -> Work | None:
        resume = self._resume or ref in self._cut_short
        if resume and memo and not memo.work.is_empty:
            return memo.work
        return self._kept.on_branch(task.kept_branch) if resume or task.status == Status.TEST_FAILED else None

    def _claim(
        self,
        transaction: Transaction,
        ref: TaskRef,
        finished: Work | None,
        memo: RecoveryRecord | None,
        left: RecoveryRecord | None,
    ) -> Assignment:
        """`left` is the task's memo on this machine, and `memo` the same if it is current."""
        state, claim = transaction.state, Claim(ref, self._schedule.claimant)
        task, owed, base = state[ref], bool(memo and memo.refund), transaction.landing or transaction.tip.code
        begun = None if finished else self._begun(ref, task, memo)
        unused = left.work if left and left.work not in (finished, begun) else None
        if memo or not self._memos.read(ref):
            # The push may arrive and its reply not.
            blank = RecoveryRecord(ref=ref, token="", work=Work(base, base, Result()))
            self._memos.write((memo or blank).model_copy(update={"next_token": claim.claimant.token}))
        claim.take(state)
        if ref.component in self._schedule.shared:
            claim.lock(state)
        if finished and task.status == Status.IN_PROGRESS and task.attempts:
            # It was charged when its agent started.
            state.update(ref, takeovers=task.takeovers + (not owed))
        elif not owed:
            claim.charge(state)
        lineup = self._run.project.agent_selector.for_task(ref.component, task, state[ref].attempts)
        choice = None if finished else self._run.agents.pay(state, ref.component, lineup)
        for usage in memo.usage if memo else ():
            usage.record(state, *ref)
        transaction.subject = f"{transaction.subject}, claim {ref}" if transaction.landing else f"claim {ref}"
        return Assignment(claim, state[ref], base, finished, begun, unused, choice)

    def _vet_once(self, worker: Worker, seen: Transaction) -> None:
        """One worker tries the base for all. The others look again when it is done."""
        if not self._vetting.acquire(blocking=False):
            with self._vetting:
                return
        try:
            self._vet(worker, seen)
        except BaseException:
            self.close()
            raise
        finally:
            self._vetting.release()

    def _can_judge(self, ref: TaskRef, task: Task) -> bool:
        return bool(task.verify or self._components[ref.component].test)

    def _vet(self, worker: Worker, seen: Transaction) -> None:
        """Stop before any money is spent, if the tasks ahead cannot be done or cannot be judged."""
        run, state = self._run, seen.state
        ahead = list(islice(self._order(seen), max(0, run.limits.max_iterations - len(self._taken))))
        for ref in ahead:
            if not self._can_judge(ref, state[ref]):
                raise NeedsPerson(
                    f"There is nothing to judge {ref} by. Set `test` under [components.{ref.component}] "
                    f"in {layout.CONFIG}, or give the task a `verify` command."
                )
            lineup = run.project.agent_selector.for_task(ref.component, state[ref], run.limits.max_retries)
            run.agents.check_installed(lineup, str(ref))
        run.agents.check_installed(run.project.agent_selector.for_review(), "the review")
        if run.project.settings.landing == "pull_request" and not (run.project.forge and run.project.forge.token):
            raise NeedsPerson(
                'landing = "pull_request" needs a remote on a forge, and NIGHTCREW_FORGE_TOKEN. '
                "Set that, or land on this machine with NIGHTCREW_LANDING=push and --local."
            )
        names = {ref.component for ref in ahead} - self._vetted
        worker.begin("base", "Try the gates before any change", "base")
        in_repair = {ref.component for ref in ahead if state[ref].repair}
        for each in run.baseline.preflight(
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
    last = "the last one was cut short by a crash" if state.claim(ref) else task.reason
    state.move(ref, Status.FAILED, reason=f"out of attempts: {last}".rstrip(": "))
    free(state, ref)
    return Outcome(ref, state[ref])
