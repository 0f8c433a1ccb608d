"""What a run has to report."""

from dataclasses import dataclass, field
from pathlib import Path

from nightcrew.errors import Interrupted, NightcrewError
from nightcrew.model.task import Status, Task, TaskRef

Stop = NightcrewError | Interrupted


@dataclass(frozen=True)
class Outcome:
    """How one task stood when the run let go of it."""

    ref: TaskRef
    task: Task
    seconds: float = 0
    tokens: int = 0
    logs: Path | None = None
    stalled: bool = False
    """A red base kept its work from being judged."""

    @property
    def landed(self) -> bool:
        return self.task.status == Status.COMPLETED

    @property
    def proposed(self) -> bool:
        return self.task.awaits_merge

    @property
    def failed(self) -> bool:
        return self.stalled or self.task.status in (Status.FAILED, Status.SKIPPED)


@dataclass(frozen=True)
class Waiting:
    ref: TaskRef
    task: Task
    obstacle: str
    """Empty for a task that is ready."""


@dataclass
class Summary:
    outcomes: list[Outcome] = field(default_factory=list)
    waiting: list[Waiting] = field(default_factory=list)
    """Open tasks that the run did not take."""
    stop: Stop | None = None
    limit: str = ""
    """The limit that kept the run from taking another task."""
    plan_failed: bool = False

    @property
    def exit_code(self) -> int:
        return (self.stop.exit_code if self.stop else 0) or int(
            self.plan_failed or any(o.failed for o in self.outcomes)
        )
