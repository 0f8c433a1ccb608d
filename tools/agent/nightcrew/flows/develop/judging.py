"""This module brings finished work before the judge: on the latest tip, behind the work that lands before it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from nightcrew.flows.develop.checkpoints import Checkpoints
from nightcrew.flows.develop.held_claim import HeldClaim
from nightcrew.flows.develop.merge_queue import MergeQueue, Slot
from nightcrew.flows.develop.rebasing import JudgeAgain, catch_up
from nightcrew.flows.develop.reviewer import Reviewer
from nightcrew.flows.project import Project
from nightcrew.flows.runtime.worker import Worker
from nightcrew.judge.baseline import Baseline
from nightcrew.judge.judge import Judge
from nightcrew.judge.policy import Policy
from nightcrew.judge.verdict import Passed, Rejected, Verdict
from nightcrew.model.task import Task
from nightcrew.model.work import Work


@dataclass(frozen=True)
class Submission:
    """This is work that is ready to be judged."""

    task: Task
    """The work is judged by the task as it was at this moment."""
    place: Slot | Rejected
    """This is its slot in the merge queue, or its conflict with the tip."""


class Judging:
    """This has one claimed task's work judged, as often as that is needed."""

    def __init__(
        self,
        project: Project,
        worker: Worker,
        claim: HeldClaim,
        policy: Policy,
        baseline: Baseline,
        queue: MergeQueue,
        reviewer: Reviewer,
        checkpoints: Checkpoints,
    ) -> None:
        self._store = project.store
        self._components = project.components
        self._worker = worker
        self._claim = claim
        self._policy = policy
        self._baseline = baseline
        self._queue = queue
        self._reviewer = reviewer
        self._checkpoints = checkpoints

    @contextmanager
    def submit(self, work: Work) -> Iterator[Submission]:
        """Rebase the work on the tip, and hold its slot in the merge queue while the block judges and lands it."""
        claim = self._claim
        self._checkpoints.start(work)
        try:
            self._take_global_lock_if_needed(work)
            tip = self._store.tip_or_cached()
            task = claim.task_at(tip)
            rebased = catch_up(self._store, work, tip.code)
            if isinstance(rebased, Rejected):
                yield Submission(task, rebased)
            else:
                with self._queue.slot(claim.ref, rebased, claim.cancellation, self._worker.progress) as slot:
                    yield Submission(task, slot)
        except JudgeAgain as again:
            if again.lost_work_beneath:
                self._reviewer.forget()
            raise
        finally:
            self._checkpoints.finish()

    def judge(self, submission: Submission) -> Verdict:
        """Return a verdict that stands, or raise `JudgeAgain` if work beneath this one does not land."""
        if isinstance(submission.place, Rejected):
            verdict: Verdict = submission.place
        else:
            slot = submission.place
            verdict = self._queue.settle(slot, self._verdict(submission.task, slot))
        # A checkpoint must not be recorded after what the verdict leads to.
        self._checkpoints.finish()
        if not isinstance(verdict, Passed):
            self._reviewer.forget()
        return verdict

    def note_landed(self, submission: Submission, passed: Passed) -> None:
        """Tell the merge queue that the work has landed."""
        if isinstance(submission.place, Slot):
            self._queue.note_landed(submission.place, passed)

    def _verdict(self, task: Task, slot: Slot) -> Verdict:
        """Ask the judge, and then the reviewer."""
        self._worker.progress.step("judge")
        checkout = self._worker.judge_checkout(slot.cancellation)
        judge = Judge(self._store, self._components, self._policy, self._baseline, checkout)
        verdict = judge.judge(slot.work, task, self._components[self._claim.ref.component])
        if not isinstance(verdict, Passed) or not self._reviewer.is_configured:
            return verdict
        # A review costs money, and would be for nothing if the work must be judged again.
        slot.cancellation.check()
        return self._reviewer.review(task, verdict)

    def _take_global_lock_if_needed(self, work: Work) -> None:
        """Wait for the global lock, if the work touches a shared component."""
        if self._claim.has_global_lock:
            return
        paths = [change.path for change in self._store.repository.changes(work.base, work.commit)]
        if not any(self._components[name].shared for name in self._components.touched(paths)):
            return
        waiter = self._worker.waiter(self._claim.cancellation)
        while ahead := self._claim.take_global_lock():
            waiter.wait(f"wait for the global lock, behind {ahead}")
