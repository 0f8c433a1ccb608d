"""A worker's hold on a claimed task: its transactions, the renewal of its lease, and its memo."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from nightcrew.config.agent_selector import AgentSpec, FallbackChain
from nightcrew.errors import NightcrewError
from nightcrew.flows.develop.picker import Assignment
from nightcrew.flows.runtime.context import RunContext
from nightcrew.flows.runtime.spending import Ledger
from nightcrew.model.claim import ClaimLost
from nightcrew.model.schedule import takeable
from nightcrew.model.state import State
from nightcrew.model.task import Status, TaskRef
from nightcrew.model.work import Work
from nightcrew.store.recovery import InClone, RecoveryRecord, RecoveryRecords
from nightcrew.store.store import Transaction

T = TypeVar("T")

_LOOK_SECONDS = 60


class HeldClaim:
    def __init__(self, run: RunContext, claimed: Assignment) -> None:
        self._run, self.claim, self.ref = run, claimed.claim, claimed.claim.ref
        self.task = claimed.task
        """As of the last transaction."""
        self.choice = claimed.choice
        """The agent that is paid for."""
        self.ledger = Ledger(run, *self.ref)
        self.has_lock = run.project.components[self.ref.component].shared
        self.patience = run.outage_timeout
        self._memos = RecoveryRecords(run.project.repository)
        self._memo: RecoveryRecord | None = None
        self._half_life = run.limits.stale_after / 2
        # By the wall clock, as leases are: the other one stands still while a laptop sleeps.
        self._renewed = self._looked = time.time()

    def transact(
        self,
        subject: str,
        change: Callable[[Transaction], T],
        *,
        in_passing: bool = False,
        patient: bool = True,
        batched: bool = False,
    ) -> T:
        """`in_passing` writes nothing unless there is a need. `patient` waits for a remote that is down."""
        now = time.time()
        renew = not in_passing or now - self._renewed >= self._half_life

        def checked(transaction: Transaction) -> tuple[T, State]:
            (self.claim.renew if renew else self.claim.task)(transaction.state)
            self.ledger.write(transaction.state)
            return change(transaction), transaction.state

        store = self._run.batch if batched else self._run.project.store
        result, state = store.transact(subject, checked, patience=self.patience if patient else 0)
        self.task, self._renewed = state[self.ref], now if renew else self._renewed
        self.ledger.written(state)
        if not self.claim.is_mine(state):
            self._forget()
        elif self._memo and self._memo.usage:
            self._amend_memo()
        return result

    def look_if_due(self) -> None:
        """Renew at half-life. Meanwhile, see that the claim holds, so that no agent works on for nothing."""
        now = time.time()
        due = now - self._renewed >= self._half_life
        if now - self._looked < (min(_LOOK_SECONDS, self._half_life / 5) if due else _LOOK_SECONDS):
            return
        try:
            self.transact(f"renew {self.ref}", lambda _: None, in_passing=True, patient=False)
        except ClaimLost:
            raise
        except NightcrewError as error:
            # The agent is paid for, and what it makes can land later.
            if due:
                self._run.observer.warn(f"The claim on {self.ref} could not be renewed. {error}")
        self._looked = time.time()

    def lock(self) -> TaskRef | None:
        """Take the global lock, or keep a place in its queue. Returns the task to wait for."""
        ahead = self.transact(f"lock for {self.ref}", lambda each: self.claim.lock(each.state), in_passing=True)
        self.has_lock = ahead is None
        return ahead

    def variables(self, role: str) -> dict[str, str]:
        about = {"ROLE": role, "COMPONENT": self.ref.component, "TASK": self.ref.id, "ATTEMPT": str(self.task.attempts)}
        return {f"NIGHTCREW_{name}": value for name, value in about.items()}

    def pay(self, lineup: FallbackChain) -> AgentSpec:
        """For another agent run in the same attempt."""
        agents, component = self._run.agents, self.ref.component
        return self.transact(f"start an agent for {self.ref}", lambda each: agents.pay(each.state, component, lineup))

    def start_again(self, **changes: Any) -> None:
        """Pay for another attempt."""

        def start(transaction: Transaction) -> AgentSpec:
            state = transaction.state
            state.update(self.ref, **changes)
            self.claim.charge(state)
            lineup = self._run.project.agent_selector.for_task(
                self.ref.component, state[self.ref], state[self.ref].attempts
            )
            return self._run.agents.pay(state, self.ref.component, lineup)

        self.choice = self.transact(f"try {self.ref} again", start)
        self._amend_memo(finished=False)

    def release(self, status: Status, *, refund: bool = False, **changes: Any) -> None:
        def release(transaction: Transaction) -> None:
            if refund:
                self.claim.refund(transaction.state)
            self.claim.release(transaction.state, status, **changes)

        self.transact(f"leave {self.ref} {status}", release, batched=True)

    def drop(self) -> None:
        """For a claim that was lost. What was spent still counts."""

        def drop(transaction: Transaction) -> State:
            self.ledger.write(transaction.state)
            self.claim.drop(transaction.state)
            return transaction.state

        self._forget()
        self.ledger.written(state := self._run.project.store.transact(f"let go of {self.ref}", drop))
        if self.ref in state and takeable(state[self.ref]):
            self.task = self.task.but(status=state[self.ref].status)

    def note(self, work: Work, *, finished: bool = False, in_clone: InClone | None = None) -> None:
        token, usage = self.claim.claimant.token, self.ledger.unwritten
        self._memo = RecoveryRecord(
            ref=self.ref, token=token, work=work, finished=finished, in_clone=in_clone, usage=usage
        )
        self._memos.write(self._memo)

    def snapshot_taken(self, work: Work) -> None:
        self._amend_memo(work=work, in_clone=None)

    def owe_refund(self) -> None:
        with suppress(OSError):
            self._memos.owe_refund(self.ref, self.claim.claimant.token)

    def _amend_memo(self, **changes: Any) -> None:
        if self._memo:
            current = {"token": self.claim.claimant.token, "usage": self.ledger.unwritten}
            self._memo = self._memo.model_copy(update=current | changes)
            # On a full disk the memo before this one is good enough.
            with suppress(OSError):
                self._memos.write(self._memo)

    def _forget(self) -> None:
        if self._memo:
            self._memos.forget(self.ref, self._memo.token)
        self._memo = None
