"""What a worker may do to the task that it has claimed."""

from dataclasses import dataclass
from typing import Any

from nightcrew.errors import NeedsPerson, NightcrewError
from nightcrew.model.evidence import Evidence
from nightcrew.model.lease import Tenant
from nightcrew.model.state import State
from nightcrew.model.task import STUCK, Status, Task, TaskRef
from nightcrew.model.text import head, one_line

NOTE_BYTES = 1500


class ClaimLost(NightcrewError):
    """Another worker took the task over, or a person changed it."""


@dataclass(frozen=True)
class Claim:
    ref: TaskRef
    tenant: Tenant

    def take(self, state: State) -> None:
        agent_state = state.of(self.ref.component).agent_state
        agent_state.claims[self.ref.id] = self.tenant.lease(state.now)
        agent_state.status = "in_progress"
        state.move(self.ref, Status.IN_PROGRESS)

    def is_mine(self, state: State) -> bool:
        lease = state.of(self.ref.component).agent_state.claims.get(self.ref.id)
        return lease is not None and lease.token == self.tenant.token

    def task(self, state: State) -> Task:
        """The claimed task. Every write starts here, so a worker that lost its claim changes nothing."""
        if not self.is_mine(state):
            raise ClaimLost("its claim was taken over or removed")
        if self.ref not in state or state[self.ref].status != Status.IN_PROGRESS:
            raise ClaimLost("a person changed its status or removed it")
        return state[self.ref]

    def renew(self, state: State) -> None:
        self.task(state)
        state.of(self.ref.component).agent_state.claims[self.ref.id].expires = state.now + self.tenant.term

    def charge(self, state: State) -> None:
        """Count an attempt before it starts, so that a task that kills its runner cannot loop."""
        state.update(self.ref, attempts=self.task(state).attempts + 1)

    def refund(self, state: State) -> None:
        state.update(self.ref, attempts=max(0, self.task(state).attempts - 1))

    def complete(self, state: State, evidence: Evidence, note: str) -> None:
        self.task(state)
        complete(state, self.ref, evidence, note)
        self.drop(state)

    def release(self, state: State, status: Status, **changes: Any) -> None:
        self.task(state)
        state.move(self.ref, status, **changes)
        self.drop(state)

    def drop(self, state: State) -> None:
        """Give up the lease, and leave the task as it is."""
        if self.is_mine(state):
            free(state, self.ref)


def complete(state: State, ref: TaskRef, evidence: Evidence | None, note: str) -> None:
    state.move(ref, Status.COMPLETED, evidence=evidence, reason="", feedback="", kept_branch="")
    heading = f"## {state.today} {ref.id}: {one_line(state[ref].title)}"
    state.of(ref.component).new_notes.append(f"{heading}\n\n{head(note, NOTE_BYTES)}".strip())


def free(state: State, ref: TaskRef) -> None:
    agent_state = state.of(ref.component).agent_state
    agent_state.claims.pop(ref.id, None)
    agent_state.last_run = state.now
    if not agent_state.claims:
        agent_state.status = "idle"


def retry(state: State, ref: TaskRef, answer: str) -> None:
    """Give a stuck task fresh attempts, with what a person wants the agent to know."""
    task = state[ref]
    if task.status in (Status.COMPLETED, Status.IN_PROGRESS):
        raise NeedsPerson(f"{ref} is {task.status}. Only a task that is stuck or waiting can be retried.")
    if task.awaits_merge:
        raise NeedsPerson(f"{ref} {task.reason}. Merge or close that first.")
    earlier = task.feedback or task.reason
    feedback = f"A maintainer says: {answer}\n\n{earlier}".strip() if answer else earlier
    state.move(ref, Status.PENDING, attempts=0, reason="", feedback=feedback, pull_request=None)


def reject(state: State, ref: TaskRef, reason: str) -> None:
    task = state[ref]
    if task.status != Status.NEEDS_REVIEW and not (task.status in STUCK and task.kept_branch):
        raise NeedsPerson(f"{ref} is {task.status}, with no work that waits for review.")
    state.update(ref, feedback=f"It had been held because {task.reason}." if task.reason else "")
    retry(state, ref, f"I reviewed your work, and reject it. {reason}")
