"""This module adds up from the history what agents have cost."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC
from typing import Any

from nightcrew.model.event import Event
from nightcrew.model.task import TaskRef

Agent = tuple[str, str]
"""An agent is known by its CLI and its model."""

_AGENT_RUN_ACTIONS = ("attempt", "plan", "review")
_LARGEST_AMOUNT = 10**15


def agent_of(event: Event) -> Agent:
    """Return the agent whose run an event records."""
    return str(event.details.get("cli", "")), str(event.details.get("model", ""))


@dataclass
class Totals:
    """These totals sum up a number of agent runs."""

    agent_runs: int = 0
    tokens: int = 0
    cost: float = 0
    seconds: float = 0

    def add(self, details: dict[str, Any]) -> None:
        """Count one agent run, from the details of its event."""
        self.agent_runs += 1
        self.tokens += int(amount(details.get("tokens")))
        self.cost = round(self.cost + amount(details.get("cost")), 6)
        self.seconds = round(self.seconds + amount(details.get("seconds")), 1)


class Spending:
    """Spending holds the totals of all agent runs, and those by task, by agent and by UTC day."""

    def __init__(self) -> None:
        self.total = Totals()
        self.planning = Totals()
        self.by_task: dict[TaskRef, Totals] = defaultdict(Totals)
        self.by_agent: dict[Agent, Totals] = defaultdict(Totals)
        self.by_day: dict[str, Totals] = defaultdict(Totals)

    def add(self, component: str, event: Event) -> None:
        """Count an event of a component's history, if it records an agent run."""
        if event.action not in _AGENT_RUN_ACTIONS:
            return
        day = event.time.astimezone(UTC).date().isoformat()
        self.total.add(event.details)
        self.by_agent[agent_of(event)].add(event.details)
        self.by_day[day].add(event.details)
        if event.task:
            self.by_task[TaskRef(component, event.task)].add(event.details)
        else:
            self.planning.add(event.details)


def amount(value: object) -> float:
    """Return a figure from the history, or 0 if it is no plausible number. A person may have edited it."""
    return value if isinstance(value, int | float) and 0 < value < _LARGEST_AMOUNT else 0
