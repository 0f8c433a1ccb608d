"""How a run tells the person what it is doing."""

import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from nightcrew.agents.supervisor import AgentRun


@dataclass
class Activity:
    """What one worker is doing now. The live view reads it as it changes."""

    worker: int
    subject: str = ""
    """A task, or a component that is being planned."""
    title: str = ""
    attempt: str = ""
    step: str = ""
    agent: "AgentRun | None" = None
    tokens: int = 0
    """Those of the subject's earlier agent runs."""
    since: float = field(default_factory=time.monotonic)


class Observer(Protocol):
    def changed(self, activity: Activity) -> None: ...

    def left(self, activity: Activity) -> None:
        """The worker has no more to do."""

    def info(self, message: str, **fields: object) -> None: ...

    def warn(self, message: str) -> None: ...

    def quote(self, text: str) -> None:
        """Output of a gate or an agent."""
