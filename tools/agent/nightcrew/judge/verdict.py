"""What the judge can say of a piece of work."""

from dataclasses import dataclass

from nightcrew.judge.gates import GateRun
from nightcrew.model.evidence import Evidence
from nightcrew.model.task import Status
from nightcrew.model.work import Work


@dataclass(frozen=True)
class Passed:
    work: Work
    """With what the gates rewrote."""
    evidence: Evidence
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
class Doubted:
    """It may be honest. The agent is told once, and then a person decides."""

    work: Work
    about: str
    """The kind of doubt."""
    reason: str
    detail: str
    advice: str


@dataclass(frozen=True)
class Parked:
    """Another attempt would not help."""

    work: Work
    status: Status
    reason: str


@dataclass(frozen=True)
class Stalled:
    """A gate fails without the change too, in a way that cannot be compared."""

    work: Work
    base: GateRun

    @property
    def reason(self) -> str:
        return f"{self.base.headline} before any change, and its failures cannot be told apart"


Verdict = Passed | Rejected | Doubted | Parked | Stalled
