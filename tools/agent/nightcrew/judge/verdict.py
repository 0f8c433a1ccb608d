"""What the judge can say of a piece of work."""

from dataclasses import dataclass

from nightcrew.model.task import GateResult, Status
from nightcrew.model.work import Work


@dataclass(frozen=True)
class Passed:
    work: Work
    """With what the gates rewrote."""
    gates: list[GateResult]
    components: list[str]
    """Those whose gates ran."""


@dataclass(frozen=True)
class Rejected:
    """The agent may try again."""

    work: Work
    reason: str
    """One line."""
    detail: str
    """Advice and quoted output, for the agent."""
    final_status: Status = Status.FAILED
    """What the task becomes when its attempts have run out."""


@dataclass(frozen=True)
class Parked:
    """Another attempt would not help."""

    work: Work
    status: Status
    reason: str


Verdict = Passed | Rejected | Parked
