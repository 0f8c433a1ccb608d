"""What a reader makes of another tool's file."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from nightcrew.model.event import Event
from nightcrew.model.task import Goal, Priority, Status


@dataclass
class Draft:
    title: str
    id: str = ""
    """In the other tool, unique in the source."""
    status: Status = Status.PENDING
    priority: Priority = Priority.P2
    rank: float | None = None
    """A numeric priority, lowest first."""
    text: list[str] = field(default_factory=list)
    """The paragraphs of its description."""
    criteria: list[str] = field(default_factory=list)
    dependencies: list[str] = field(default_factory=list)
    goal: str = ""
    fields: dict[str, Any] = field(default_factory=dict)
    """Further fields of the task."""
    spec: str = ""


@dataclass
class Source:
    format: str
    drafts: list[Draft] = field(default_factory=list)
    goals: list[Goal] = field(default_factory=list)
    """With the other tool's ids, as in `events`."""
    events: list[Event] = field(default_factory=list)
    stable_ids: bool = False
    """The tool never gives an id to another task."""
    left_out: Counter[str] = field(default_factory=Counter)
    """Keys with no place in a task, and how many tasks had each."""
    notes: list[str] = field(default_factory=list)
    """What else could not be carried over."""
