"""The merge queue at work: stacking a run's commits, and waiting for those ahead.

It only saves time. Whether a verdict holds on the tip is decided again as the work lands.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from nightcrew.errors import NeedsPerson
from nightcrew.flows.develop.landing import catch_up, rebase
from nightcrew.flows.project import Project
from nightcrew.flows.runtime.worker import Worker
from nightcrew.judge.verdict import Passed, Rejected, Verdict
from nightcrew.model.fingerprint import affected_by
from nightcrew.model.merge_queue import Candidate, MergeQueue
from nightcrew.model.task import TaskRef
from nightcrew.model.work import Work
from nightcrew.system.git.trees import Entry


class Restack(Exception):
    """The work must be judged again, on another stack."""


@dataclass(frozen=True)
class _Layer:
    ref: TaskRef
    files: dict[str, Entry | None]
    checked: list[str]
    """The components whose gates judge it."""


class Stacks:
    """Shared by a run's workers."""

    def __init__(self, project: Project) -> None:
        self._project, self._store = project, project.store
        self._queue, self._changed = MergeQueue[_Layer](), threading.Condition()

    @contextmanager
    def slot(self, worker: Worker, ref: TaskRef, work: Work) -> Iterator["Slot"]:
        """`work` is on the tip. Where it is to land by itself, it joins the queue."""
        with self._changed:
            own = self._layer(ref, work)
            queues = self._project.settings.landing == "push" and not (work.is_empty or work.result.blocked.strip())
            beneath = self._queue.stack(lambda other: queues and self._related(own, other))
            stacked = self._stacked(work, beneath)
            candidate = self._queue.join(self._layer(ref, stacked or work), beneath)
            if not (queues and stacked):
                self._queue.withdraw(candidate)
        slot = Slot(self, worker, candidate, stacked or work)
        try:
            if not stacked:
                # Only a conflict with what has landed is the agent's to resolve.
                slot.wait_for_those_ahead()
                raise Restack
            yield slot
        finally:
            slot.leave()

    def land(self, candidate: Candidate[_Layer]) -> None:
        with self._changed:
            self._queue.land(candidate)
            self._changed.notify_all()

    def withdraw(self, candidate: Candidate[_Layer]) -> None:
        with self._changed:
            self._queue.withdraw(candidate)
            self._changed.notify_all()

    def wait(self, candidate: Candidate[_Layer]) -> None:
        """For a moment at most."""
        with self._changed:
            self._changed.wait_for(lambda: candidate.is_void or not candidate.ahead, 0.05)

    def _stacked(self, work: Work, beneath: list[Candidate[_Layer]]) -> Work | None:
        base = self._store.known_tip.code
        if files := {path: entry for each in beneath for path, entry in each.content.files.items()}:
            base = self._store.commit(base, files, "Work that is ahead in the queue")
        stacked = catch_up(self._store, work, base)
        return None if isinstance(stacked, Rejected) else stacked

    def _layer(self, ref: TaskRef, work: Work) -> _Layer:
        components = self._project.components
        files = self._store.repository.edits(work.base, work.commit)
        return _Layer(ref, files, [each.name for each in affected_by(files, components, components[ref.component])])

    def _related(self, one: _Layer, other: _Layer) -> bool:
        pairs = ((one, other), (other, one))
        return any(self._project.components.bears_on(path, b.checked) for a, b in pairs for path in a.files)


class Slot:
    def __init__(self, stacks: Stacks, worker: Worker, candidate: Candidate[_Layer], work: Work) -> None:
        self._stacks, self._worker, self._candidate, self._work = stacks, worker, candidate, work

    def decide(self, judge: Callable[[Work], Verdict]) -> Verdict:
        """A verdict that stands, since all that was beneath the work has landed."""
        stacked = bool(self._candidate.beneath)
        try:
            verdict = judge(self._work)
        except NeedsPerson:
            # Gates that cannot run may be the fault of work beneath.
            self.leave()
            self.wait_for_those_ahead()
            raise
        if not isinstance(verdict, Passed):
            self.leave()
        self.wait_for_those_ahead()
        if isinstance(verdict, Passed) or not stacked:
            return verdict
        # What is kept, or goes back to the agent, must rest on the branch.
        store = self._worker.run.project.store
        moved = rebase(store, verdict.work, store.known_tip.code)
        return moved if isinstance(moved, Rejected) else replace(verdict, work=moved)

    def check(self) -> None:
        if self._candidate.is_void:
            raise Restack

    def wait_for_those_ahead(self) -> None:
        while ahead := self._candidate.ahead:
            self.check()
            if self._worker.activity.step != (step := f"wait behind {ahead[-1].content.ref}"):
                self._worker.step(step)
            self._worker.check_in()
            self._stacks.wait(self._candidate)

    def landed(self, passed: Passed) -> None:
        """If a gate rewrote the work, those above it were judged on something else."""
        if passed.work.commit == self._work.commit:
            self._stacks.land(self._candidate)

    def leave(self) -> None:
        self._stacks.withdraw(self._candidate)
