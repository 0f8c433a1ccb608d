"""The history keeps why each attempt at a task did not land. This module writes those events, and reads them back."""

from dataclasses import dataclass
from datetime import datetime
from typing import Self

from nightcrew.model.event import Event
from nightcrew.model.secrets import Secrets
from nightcrew.model.state import State
from nightcrew.model.task import TaskRef
from nightcrew.model.text import head, one_line, unfenced

ACTION = "attempt_failed"

_LONGEST_REASON = 500
_DETAIL_BYTES = 1000


@dataclass(frozen=True)
class Failure:
    """This is why an attempt did not land, short enough for the history."""

    reason: str
    detail: str = ""
    """This is the start of what the judge said besides."""

    @classmethod
    def of(cls, reason: str, detail: str, secrets: Secrets) -> Self:
        """Shorten the texts. They are masked first, since half of a secret would not be recognized."""
        return cls(one_line(secrets.mask(reason), _LONGEST_REASON), head(unfenced(secrets.mask(detail)), _DETAIL_BYTES))

    def record(self, state: State, ref: TaskRef) -> None:
        """Add this to the history, as the end of the task's current attempt."""
        details = {"attempt": state[ref].attempts, "reason": self.reason, "detail": self.detail}
        state.record(ref.component, ACTION, task=ref.id, details=details)


CRASH = Failure("it was cut short by a crash")


@dataclass(frozen=True)
class FailedAttempt:
    """This is a failure as the history has it."""

    time: datetime
    attempt: int
    """The count starts again whenever a person gives the task fresh attempts."""
    reason: str
    detail: str

    @classmethod
    def from_event(cls, event: Event) -> Self:
        """Read an event, which a person may have edited."""
        attempt = event.details.get("attempt")
        reason = str(event.details.get("reason") or "")
        detail = str(event.details.get("detail") or "")
        return cls(event.time, attempt if isinstance(attempt, int) else 0, reason, detail)
