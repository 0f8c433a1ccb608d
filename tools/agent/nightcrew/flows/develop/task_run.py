"""One task, from its claim to its landing or its release."""

import time
from contextlib import suppress
from dataclasses import replace
from functools import partial

from nightcrew.errors import Interrupted, NightcrewError, TryLater
from nightcrew.flows.develop.attempt import Attempt
from nightcrew.flows.develop.checkpoints import Checkpoints
from nightcrew.flows.develop.held_claim import HeldClaim
from nightcrew.flows.develop.keeping import keep
from nightcrew.flows.develop.landing import Outdated, catch_up, land, proposal, rebase
from nightcrew.flows.develop.merge_queue import Restack, Slot, Stacks
from nightcrew.flows.develop.picker import Assignment, TaskPicker
from nightcrew.flows.develop.reviewer import Reviewer
from nightcrew.flows.report.outcome import Outcome
from nightcrew.flows.runtime.worker import Worker
from nightcrew.judge.verdict import Doubted, Parked, Passed, Rejected, Stalled, Verdict
from nightcrew.model.claim import ClaimLost
from nightcrew.model.result import Result
from nightcrew.model.task import Status
from nightcrew.model.text import one_line, paragraphs, unfenced
from nightcrew.model.work import Work
from nightcrew.system.chores import meanwhile


class TaskRun:
    def __init__(
        self, worker: Worker, claims: TaskPicker, stacks: Stacks, claimed: Assignment, instructions: str
    ) -> None:
        self._worker, self._claims, self._stacks, self._instructions = worker, claims, stacks, instructions
        self._run, self._store = worker.run, worker.run.project.store
        self._hold, self._ref = HeldClaim(worker.run, claimed), claimed.claim.ref
        self._checkpoints = Checkpoints(worker.run, self._hold)
        self._second_opinion = Reviewer(worker, self._hold)
        self._claimed = claimed
        self._work = claimed.finished or claimed.begun or Work(claimed.base, claimed.base, Result())
        self._finished = claimed.finished is not None
        """The agent is done with the work, and the judge has not refused it."""
        self._doubts_told: set[str] = set()
        self._judged_at: Slot | None = None
        self._stalled = False
        self._started = time.monotonic()
        self.following: Assignment | None = None
        """The task that the landing claimed."""

    @property
    def outcome(self) -> Outcome:
        worker, seconds = self._worker, time.monotonic() - self._started
        return Outcome(self._ref, self._hold.task, seconds, worker.activity.tokens, worker.logs, self._stalled)

    def do(self) -> None:
        self._worker.begin(str(self._ref), self._hold.task.title, self._ref.slug)
        self._worker.heartbeat = self._beat
        try:
            self._take_up()
            self._attempts()
            self._checkpoints.tidy()
        except ClaimLost as lost:
            self._let_go(lost)
        except (NightcrewError, Interrupted, OSError) as stop:
            self._put_back(stop)
            raise
        finally:
            self._worker.heartbeat = lambda: None

    def _beat(self) -> None:
        self._checkpoints.make_if_due()
        self._hold.look_if_due()
        # A package manager that is cut short may leave its cache broken.
        if self._judged_at and not self._worker.activity.step.startswith("setup"):
            self._judged_at.check()

    def _take_up(self) -> None:
        """What earlier runs left of the task."""
        claimed, hold = self._claimed, self._hold
        if claimed.unused and (branch := keep(self._run, self._ref, hold.task, claimed.unused)):
            self._run.observer.warn(f"Earlier work on {self._ref} is not taken up. It is kept on {branch}.")
        if claimed.begun and claimed.begun.base != claimed.base:
            rebased = rebase(self._store, claimed.begun, claimed.base)
            self._work = rebased.work if isinstance(rebased, Rejected) else rebased
            if isinstance(rebased, Rejected):
                hold.task = hold.task.but(feedback=paragraphs(hold.task.feedback, rebased.detail))
        hold.note(self._work, finished=self._finished)

    def _attempts(self) -> None:
        while True:
            self._worker.activity.attempt = f"{self._hold.task.attempts}/{self._run.limits.max_retries}"
            if not self._finished:
                self._attempt()
            self._checkpoints.expect(None if self._hold.task.awaits_judge else self._work)
            verdict = self._judge_and_land()
            self._checkpoints.expect(None)
            self._work, self._finished = verdict.work, False
            match verdict:
                case Passed():
                    done = "proposed" if self._hold.task.awaits_merge else "landed"
                    self._run.observer.info(done, task=str(self._ref), title=self._hold.task.title)
                    return
                case Parked(work, status, reason):
                    # Approving an "already done" must not land some earlier attempt.
                    self._hold.task = self._hold.task.but(kept_branch="") if work.is_empty else self._hold.task
                    self._release(status, {"reason": reason, "feedback": ""})
                    return
                case Stalled():
                    self._stall(verdict)
                    return
                case Doubted() if not self._question(verdict):
                    return
                case Rejected() if not self._send_back(verdict):
                    return

    def _attempt(self) -> None:
        self._second_opinion.forget()
        attempt = Attempt(self._worker, self._hold, self._work, self._instructions)
        try:
            attempt.make()
        finally:
            self._work = attempt.work
        self._finished = True

    def _judge_and_land(self) -> Verdict:
        while True:
            self._lock_if_shared()
            rebased = catch_up(self._store, self._work, self._store.tip_or_cached().code)
            if isinstance(rebased, Rejected):
                return rebased
            self._work = rebased
            try:
                with self._stacks.slot(self._worker, self._ref, self._work) as slot:
                    verdict = slot.decide(partial(self._judge, slot))
                    if isinstance(verdict, Passed):
                        self._land(verdict, slot)
                    return verdict
            except Restack:
                self._second_opinion.forget()
                self._run.observer.info("the queue changed; judging again", task=str(self._ref))
            except Outdated as outdated:
                self._run.observer.info("the tip moved; judging again", task=str(self._ref))
                self._hold.task = outdated.task

    def _judge(self, slot: Slot, work: Work) -> Verdict:
        self._worker.step("judge")
        self._judged_at = slot
        try:
            verdict = self._worker.judge.judge(work, self._hold.task, self._run.project.components[self._ref.component])
        finally:
            self._judged_at = None
        slot.check()
        return self._second_opinion.on(verdict) if isinstance(verdict, Passed) else verdict

    def _lock_if_shared(self) -> None:
        """Wait for the global lock, if the work touches a shared component."""
        components = self._run.project.components
        if self._hold.has_lock or not any(each.shared for each in components):
            return
        paths = (change.path for change in self._store.repository.changes(self._work.base, self._work.commit))
        if any(components[name].shared for name in components.touched(paths)):
            while ahead := self._hold.lock():
                self._worker.idle(f"wait for the global lock, behind {ahead}")

    def _land(self, passed: Passed, slot: Slot) -> None:
        self._worker.step("land")
        if self._run.project.settings.landing == "pull_request":
            self._hold.release(Status.NEEDS_REVIEW, **proposal(self._run.project, self._ref, self._hold.task, passed))
            return
        with meanwhile(partial(self._ready_clone, passed.work, self._store.known_tip.code)), self._store.turn():
            pick = land(self._run, self._hold, passed, also=self._claims.pick)
            slot.landed(passed)
            self._claims.accept(pick)
        self.following = pick.claimed

    def _ready_clone(self, work: Work, tip: str) -> None:
        """The next task will start from what is about to land."""
        if isinstance(landing := rebase(self._store, work, tip), Work):
            self._worker.clone.reset_ahead(landing.commit)

    def _question(self, doubted: Doubted) -> bool:
        """Returns whether the agent gets another attempt."""
        if doubted.about in self._doubts_told or self._hold.task.attempts >= self._run.limits.max_retries:
            self._run.observer.warn(f"{self._ref} is held for review: {one_line(doubted.reason, 400)}")
            self._release(Status.NEEDS_REVIEW, {"reason": one_line(doubted.reason, 1000), "feedback": doubted.detail})
            return False
        self._doubts_told.add(doubted.about)
        return self._send_back(Rejected(doubted.work, doubted.reason, paragraphs(doubted.advice, doubted.detail)))

    def _stall(self, stalled: Stalled) -> None:
        self._run.observer.warn(f"{self._ref} cannot be judged: {stalled.reason}. Log: {stalled.base.log}")
        self._release(Status.PENDING_TEST, {"reason": stalled.reason}, refund=True)
        self._claims.stall(self._ref, stalled)
        self._stalled = True

    def _send_back(self, rejected: Rejected) -> bool:
        """Returns whether the agent gets another attempt."""
        task, observer = self._hold.task, self._run.observer
        observer.warn(f"{self._ref}, attempt {self._worker.activity.attempt}: {one_line(rejected.reason, 400)}")
        observer.quote(unfenced(rejected.detail))
        told = {"reason": one_line(rejected.reason, 1000), "feedback": rejected.detail}
        if task.attempts >= self._run.limits.max_retries:
            self._release(rejected.final_status, told)
            return False
        try:
            self._worker.check_in()
            self._hold.start_again(**told)
        except ClaimLost:
            raise
        except (NightcrewError, Interrupted):
            # The attempt was made and judged, so it counts.
            self._hold.patience = 0
            with suppress(TryLater):
                self._release(Status.TEST_FAILED, told)
            raise
        return True

    def _release(self, status: Status, changes: dict[str, str], *, refund: bool = False) -> None:
        kept = "" if self._is_kept() else keep(self._run, self._ref, self._hold.task, self._work)
        branch = kept or self._hold.task.kept_branch
        self._work = replace(self._work, commit=self._work.base)
        self._hold.task = self._hold.task.but(kept_branch=branch)
        self._hold.release(status, refund=refund, kept_branch=branch, **changes)

    def _is_kept(self) -> bool:
        """Whether the task's branch holds this very work."""
        taken, code_id = self._claimed.finished or self._claimed.begun, self._store.repository.code_id
        if not (taken and self._hold.task.kept_branch.endswith(taken.commit[:10])):
            return False
        return (code_id(taken.base), code_id(taken.commit)) == (code_id(self._work.base), code_id(self._work.commit))

    def _put_back(self, stop: BaseException) -> None:
        """The run must stop, through no fault of the task's."""
        if self._hold.task.status != Status.IN_PROGRESS:
            return
        self._hold.patience = 0
        self._hold.owe_refund()
        try:
            unjudged = self._finished and bool(self._run.policy.keepable(self._work))
            self._release(Status.PENDING_TEST if unjudged else Status.PENDING, {}, refund=True)
        except ClaimLost:
            with suppress(NightcrewError):
                self._hold.drop()
        except (NightcrewError, OSError) as error:
            cause = "" if str(error) == str(stop) else f" {error}"
            self._run.observer.warn(f"The claim on {self._ref} stays until another run takes it over.{cause}")

    def _let_go(self, lost: ClaimLost) -> None:
        branch = keep(self._run, self._ref, self._hold.task, self._work)
        self._hold.task = self._hold.task.but(reason=f"nothing was landed: {lost}", kept_branch=branch)
        self._hold.drop()
