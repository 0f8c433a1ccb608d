"""A run tells the person what it is doing through an observer."""

import time
from dataclasses import dataclass, field
from typing import Protocol

from nightcrew.agents.agent_run import AgentRun


@dataclass
class Activity:
    """This is what one worker is doing now. Only that worker writes to it, and the live view reads it as it changes."""

    worker: int
    subject: str = ""
    """This names a task, or a component that is being planned or tested."""
    title: str = ""
    attempt: str = ""
    step: str = ""
    tried_on: str = ""
    """This says what a gate runs on, such as "old-code" or "break-1", unless that is simply the work."""
    agent: AgentRun | None = None
    tokens: int = 0
    """The subject's earlier agent runs have used this many."""
    since: float = field(default_factory=time.monotonic)


class Observer(Protocol):
    """An observer shows a run's progress, as a live view or as log lines. Any thread may call it."""

    def changed(self, activity: Activity) -> None:
        """Show that a worker has begun another step."""

    def left(self, activity: Activity) -> None:
        """Show that a worker has no more to do."""

    def info(self, message: str, **fields: object) -> None:
        """Tell of something that has happened."""

    def warn(self, message: str) -> None:
        """Tell of something that has gone wrong."""

    def quote(self, text: str) -> None:
        """Show output of a gate or an agent."""
