"""A worker's hold on a claimed task: its transactions, and the renewal of its lease."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

from nightcrew.agents.supervisor import AgentRun
from nightcrew.flows import ledger
from nightcrew.flows.claims import Claimed
from nightcrew.flows.run import Run
from nightcrew.model.state import State
from nightcrew.model.task import Status
from nightcrew.store.store import Transaction
from nightcrew.system.remote import Unreachable

T = TypeVar("T")


class Hold:
    def __init__(self, run: Run, claimed: Claimed) -> None:
        self._run, self.claim, self.ref = run, claimed.claim, claimed.claim.ref
        self.task = claimed.task
        """As of the last transaction."""
        self._unrecorded: list[tuple[int, AgentRun]] = []
        self._renew_at = time.monotonic() + run.limits.stale_after / 2

    def new_agent_run(self) -> AgentRun:
        """What it costs is recorded by the next transaction."""
        self._unrecorded.append((self.task.attempts, AgentRun()))
        return self._unrecorded[-1][1]

    def transact(self, subject: str, change: Callable[[Transaction], T]) -> T:
        def checked(transaction: Transaction) -> tuple[T, State]:
            self.claim.renew(transaction.state)
            self._record_spend(transaction.state)
            return change(transaction), transaction.state

        result, state = self._run.project.store.transact(subject, checked)
        self.task, self._unrecorded = state[self.ref], []
        self._renew_at = time.monotonic() + self._run.limits.stale_after / 2
        return result

    def renew_if_due(self) -> None:
        if time.monotonic() < self._renew_at:
            return
        half_life = self._run.limits.stale_after / 2
        try:
            self._run.project.store.transact(f"renew {self.ref}", lambda each: self.claim.renew(each.state))
            self._renew_at = time.monotonic() + half_life
        except Unreachable as error:
            self._run.observer.warn(f"The claim on {self.ref} could not be renewed. {error}")
            self._renew_at = time.monotonic() + half_life / 5

    def start_again(self, *, charge: bool, **changes: Any) -> None:
        """Pay for another agent run."""

        def start(transaction: Transaction) -> None:
            self._run.budget.count_agent_run(transaction.state, self.ref.component)
            transaction.state.update(self.ref, **changes)
            if charge:
                self.claim.charge(transaction.state)

        self.transact(f"try {self.ref} again", start)

    def release(self, status: Status, *, refund: bool = False, **changes: Any) -> None:
        def release(transaction: Transaction) -> None:
            if refund:
                self.claim.refund(transaction.state)
            self.claim.release(transaction.state, status, **changes)

        self.transact(f"leave {self.ref} {status}", release)

    def drop(self) -> None:
        """For a claim that was lost. What was spent still counts."""

        def drop(transaction: Transaction) -> None:
            self._record_spend(transaction.state)
            self.claim.drop(transaction.state)

        self._run.project.store.transact(f"let go of {self.ref}", drop)

    def _record_spend(self, state: State) -> None:
        agent = self._run.project.settings.agent
        for attempt, agent_run in self._unrecorded:
            ledger.record(state, self.ref.component, agent_run, agent, self.ref.id, attempt)
