"""What a worker may do to the task that it has claimed."""

from dataclasses import dataclass
from typing import Any

from nightcrew.errors import NeedsPerson, NightcrewError
from nightcrew.model.evidence import Evidence
from nightcrew.model.lease import Claimant
from nightcrew.model.state import State
from nightcrew.model.task import Status, Task, TaskRef
from nightcrew.model.text import head, one_line, paragraphs

NOTE_BYTES = 1500
CONFLICT = "conflict"


class ClaimLost(NightcrewError):
    """Another worker took the task over, or a person changed it."""


@dataclass(frozen=True)
class Claim:
    ref: TaskRef
    claimant: Claimant

    def take(self, state: State) -> None:
        agent_state = state.of(self.ref.component).agent_state
        if stale := state.claim(self.ref):
            state.record(self.ref.component, "takeover", task=self.ref.id, details={"from": stale.holder.name})
        state.lock.leave(self.ref)
        agent_state.claims[self.ref.id] = self.claimant.lease(state.now)
        agent_state.settle()
        state.move(self.ref, Status.IN_PROGRESS)

    def lock(self, state: State) -> TaskRef | None:
        """Take the global lock, or join its queue. Returns the task to wait for."""
        self.task(state)
        for ref, lease in state.lock_queue():
            if ref == self.ref:
                break
            if self.claimant.respects(lease, state.now):
                if str(self.ref) not in state.lock.queue:
                    state.lock.waiting.append(str(self.ref))
                return ref
            # Without its claim, a holder that was only frozen lands nothing.
            free(state, ref)
        state.lock.leave(self.ref)
        state.lock.task, state.lock.lease = str(self.ref), state.claim(self.ref)
        return None

    def is_mine(self, state: State) -> bool:
        lease = state.claim(self.ref)
        return lease is not None and lease.token == self.claimant.token

    def task(self, state: State) -> Task:
        """The claimed task. Every write starts here, so a worker that lost its claim changes nothing."""
        if not self.is_mine(state):
            raise ClaimLost("its claim was taken over or removed")
        if self.ref not in state or state[self.ref].status != Status.IN_PROGRESS:
            raise ClaimLost("a person changed its status or removed it")
        return state[self.ref]

    def renew(self, state: State) -> None:
        self.task(state)
        state.of(self.ref.component).agent_state.claims[self.ref.id].expires = state.now + self.claimant.term
        if state.lock.task == str(self.ref):
            state.lock.lease = state.claim(self.ref)

    def charge(self, state: State) -> None:
        """Count an attempt before it starts, so that a task that kills its runner cannot loop."""
        state.update(self.ref, attempts=self.task(state).attempts + 1, awaits_judge=False, takeovers=0)

    def refund(self, state: State) -> None:
        state.update(self.ref, attempts=max(0, self.task(state).attempts - 1))

    def complete(self, state: State, evidence: Evidence, note: str) -> None:
        self.task(state)
        complete(state, self.ref, evidence, note)
        self.drop(state)

    def release(self, state: State, status: Status, **changes: Any) -> None:
        self.task(state)
        state.move(self.ref, status, awaits_judge=False, takeovers=0, **changes)
        self.drop(state)

    def drop(self, state: State) -> None:
        """Give up the lease, and leave the task as it is."""
        if self.is_mine(state):
            free(state, self.ref)


def complete(state: State, ref: TaskRef, evidence: Evidence | None, note: str) -> None:
    state.move(ref, Status.COMPLETED, evidence=evidence, reason="", feedback="", kept_branch="")
    state.update(ref, awaits_judge=False, takeovers=0)
    heading = f"## {state.today} {ref.id}: {one_line(state[ref].title)}"
    state.of(ref.component).new_notes.append(f"{heading}\n\n{head(note, NOTE_BYTES)}".strip())


def free(state: State, ref: TaskRef) -> None:
    agent_state = state.of(ref.component).agent_state
    agent_state.claims.pop(ref.id, None)
    agent_state.last_run = state.now
    agent_state.settle()
    state.lock.leave(ref)


def unlock(state: State, ref: TaskRef) -> None:
    """A person frees a claim. Its task is ready again, and its attempt is not counted."""
    free(state, ref)
    state.record(ref.component, "unlock", task=ref.id)
    if ref in state and (task := state[ref]).status == Status.IN_PROGRESS:
        status = Status.PENDING_TEST if task.awaits_judge else Status.PENDING
        state.move(ref, status, attempts=max(0, task.attempts - 1), awaits_judge=False)


def reopen_conflicts(state: State, component: str) -> list[TaskRef]:
    """Once, since what they conflicted with has landed by now. They start over on the new tip."""
    tasks = state.of(component).tasks.values()
    lost = [task.id for task in tasks if (task.status, task.reason, task.reopened) == (Status.SKIPPED, CONFLICT, False)]
    for ref in (refs := [TaskRef(component, task_id) for task_id in lost]):
        state.move(ref, Status.PENDING, attempts=0, reason="", feedback="", kept_branch="", reopened=True)
    return refs


def retry(state: State, ref: TaskRef, answer: str) -> None:
    """Give a stuck task fresh attempts, with what a person wants the agent to know."""
    task = state[ref]
    if task.status in (Status.COMPLETED, Status.IN_PROGRESS):
        raise NeedsPerson(f"{ref} is {task.status}. Only a task that is stuck or waiting can be retried.")
    if task.awaits_merge:
        raise NeedsPerson(f"{ref} {task.reason}. Merge or close that first.")
    said = f"A maintainer says: {answer}" if answer else ""
    if task.status == Status.BLOCKED and task.reason:
        feedback = paragraphs(f"You had asked: {task.reason}", said)
    else:
        feedback = paragraphs(said, task.feedback or task.reason)
    state.move(ref, Status.PENDING, attempts=0, reason="", feedback=feedback, pull_request=None)


def reject(state: State, ref: TaskRef, reason: str) -> None:
    task = state[ref]
    if not task.can_be_decided:
        raise NeedsPerson(f"{ref} is {task.status}, with no work that waits for review.")
    state.update(ref, feedback=f"It had been held because {task.reason}." if task.reason else "")
    retry(state, ref, f"I reviewed your work, and reject it. {reason}")
