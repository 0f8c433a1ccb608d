"""What agents have cost, by task and by day."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC
from typing import Any

from nightcrew.model.event import Event
from nightcrew.model.task import TaskRef

Agent = tuple[str, str]
"""Its CLI and its model."""


def agent_of(event: Event) -> Agent:
    return str(event.details.get("cli", "")), str(event.details.get("model", ""))


@dataclass
class Totals:
    agent_runs: int = 0
    tokens: int = 0
    cost: float = 0
    seconds: float = 0

    def add(self, details: dict[str, Any]) -> None:
        tokens, cost, seconds = (amount(details.get(key)) for key in ("tokens", "cost", "seconds"))
        self.agent_runs += 1
        self.tokens += int(tokens)
        self.cost, self.seconds = round(self.cost + cost, 6), round(self.seconds + seconds, 1)


class Spending:
    def __init__(self) -> None:
        self.total, self.planning = Totals(), Totals()
        self.by_task: dict[TaskRef, Totals] = defaultdict(Totals)
        self.by_agent: dict[Agent, Totals] = defaultdict(Totals)
        self.by_day: dict[str, Totals] = defaultdict(Totals)

    def add(self, component: str, event: Event) -> None:
        if event.action in ("attempt", "plan", "review"):
            subject = self.by_task[TaskRef(component, event.task)] if event.task else self.planning
            for totals in (
                self.total,
                subject,
                self.by_agent[agent_of(event)],
                self.by_day[event.time.astimezone(UTC).date().isoformat()],
            ):
                totals.add(event.details)


def amount(value: object) -> float:
    return value if isinstance(value, int | float) and 0 < value < 10**15 else 0
