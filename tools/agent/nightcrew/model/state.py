"""All state at one commit, as a transaction sees and changes it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from nightcrew.errors import NeedsPerson
from nightcrew.model.agent_state import AgentState, Spend, Stopped
from nightcrew.model.event import Event
from nightcrew.model.global_lock import GlobalLock
from nightcrew.model.lease import Lease
from nightcrew.model.task import Goal, Status, Task, TaskRef, last_number
from nightcrew.model.text import listed

_SPEND_DAYS = 7


@dataclass
class ComponentState:
    tasks: dict[str, Task] = field(default_factory=dict)
    agent_state: AgentState = field(default_factory=AgentState)
    goals: dict[str, Goal] = field(default_factory=dict)
    new_events: list[Event] = field(default_factory=list)
    new_notes: list[str] = field(default_factory=list)


@dataclass
class State:
    components: dict[str, ComponentState]
    now: datetime
    operator: str
    lock: GlobalLock = field(default_factory=GlobalLock)
    outdated: dict[str, int] = field(default_factory=dict)
    """The files in an older format, with its number. One that is taken out is written anew."""

    def of(self, component: str) -> ComponentState:
        if component not in self.components:
            self.components[component] = ComponentState()
        return self.components[component]

    def __contains__(self, ref: TaskRef) -> bool:
        return ref.component in self.components and ref.id in self.components[ref.component].tasks

    def __getitem__(self, ref: TaskRef) -> Task:
        return self.components[ref.component].tasks[ref.id]

    def tasks(self, where: Callable[[Task], object] | None = None) -> Iterator[tuple[TaskRef, Task]]:
        for name, component in self.components.items():
            for task in filter(where, component.tasks.values()):
                yield TaskRef(name, task.id), task

    def goals(self) -> Iterator[tuple[TaskRef, Goal]]:
        for name, component in self.components.items():
            for goal in component.goals.values():
                yield TaskRef(name, goal.id), goal

    def goal(self, ref: TaskRef) -> Goal:
        return self.components[ref.component].goals[ref.id]

    def goal_of(self, ref: TaskRef) -> TaskRef | None:
        if not self[ref].goal:
            return None
        named = (TaskRef.parse(self[ref].goal, name) for name in (ref.component, *self.components))
        return next((g for g in named if g.component in self.components and g.id in self.of(g.component).goals), None)

    def current_goal(self) -> TaskRef | None:
        return next((ref for ref, goal in self.goals() if goal.current), None)

    def claim(self, ref: TaskRef) -> Lease | None:
        return (
            self.components[ref.component].agent_state.claims.get(ref.id) if ref.component in self.components else None
        )

    def claims(self) -> list[tuple[TaskRef, Lease]]:
        listed = ((name, each.agent_state.claims) for name, each in self.components.items())
        return [(TaskRef(name, task_id), lease) for name, claims in listed for task_id, lease in claims.items()]

    def lock_queue(self) -> list[tuple[TaskRef, Lease]]:
        """Who holds the global lock, and then who waits for it."""
        refs = (TaskRef.parse(name, "") for name in self.lock.queue)
        return [(ref, lease) for ref in refs if (lease := self.claim(ref))]

    def tasks_by_issue(self) -> dict[int, list[TaskRef]]:
        found: dict[int, list[TaskRef]] = {}
        for ref, task in self.tasks():
            if task.issue and not task.repair:
                found.setdefault(task.issue, []).append(ref)
        return found

    def prerequisites(self, ref: TaskRef) -> list[TaskRef]:
        return [TaskRef.parse(text, ref.component) for text in self[ref].dependencies]

    def find(self, text: str, near: str = "") -> TaskRef:
        """The task that a person means by ID or COMPONENT/ID. One in the component `near` comes first."""
        if (nearest := TaskRef.parse(text, near)) in self:
            return nearest
        refs = (TaskRef.parse(text, name) for name in self.components)
        found = sorted({ref for ref in refs if ref in self}) or self._also_called(TaskRef.parse(text, ""))
        if not found:
            raise NeedsPerson(f"There is no task {text}. `nightcrew task list` shows the ids.")
        if len(found) > 1:
            raise NeedsPerson(f"Several components have a task {text}. Name one: {listed(map(str, found))}.")
        return found[0]

    def _also_called(self, typed: TaskRef) -> list[TaskRef]:
        """By its id in another letter case, its id before an import, or its number: 1, or feature_001."""
        word = typed.id.casefold()
        tasks = [(ref, task) for ref, task in self.tasks() if typed.component in ("", ref.component)]
        number = re.fullmatch(r"(?:(?:feature|task)[_-]?|#)?0*([0-9]{1,9})", word)
        own = [ref for ref, _ in tasks if ref.id.casefold() == word]
        earlier = [ref for ref, task in tasks if word and task.imported and task.imported.id.casefold() == word]
        numbered = [ref for ref, _ in tasks if number and re.fullmatch(rf"(?:.*\D)?0*{number[1]}", ref.id)]
        return own or (numbered or earlier if word.isdecimal() else earlier or numbered)

    def add(self, component: str, task: Task) -> TaskRef:
        tasks = self.of(component).tasks
        ref = TaskRef(component, task.id or f"{component}-{last_number(component, tasks) + 1}")
        tasks[ref.id] = task.but(id=ref.id)
        self.record(component, "task_create", task=ref.id, new_status=task.status)
        return ref

    def update(self, ref: TaskRef, **changes: Any) -> None:
        self.of(ref.component).tasks[ref.id] = self[ref].but(**changes)

    def move(self, ref: TaskRef, status: Status, **changes: Any) -> None:
        """Change a task's status, and say so in the history."""
        old = self[ref].status
        self.update(ref, status=status, **changes)
        if old != status:
            details = {"reason": changes["reason"]} if changes.get("reason") else {}
            self.record(
                ref.component,
                "status_change",
                task=ref.id,
                old_status=old,
                new_status=status,
                details=details,
            )

    def record(self, component: str, action: str, **fields: Any) -> None:
        event = Event(time=self.now, operator=self.operator, action=action, **fields)
        self.of(component).new_events.append(event)

    @property
    def today(self) -> str:
        return self.now.date().isoformat()

    def spent_today(self) -> Spend:
        days = (component.agent_state.spend for component in self.components.values())
        return sum((spend[self.today] for spend in days if self.today in spend), Spend())

    def stopped(self) -> Stopped | None:
        return next((stop for each in self.components.values() if (stop := each.agent_state.stopped)), None)

    def set_stopped(self, component: str, stopped: Stopped | None) -> None:
        """It holds for all components, and is kept with the one that met it."""
        self.of(component)
        for name, each in self.components.items():
            if each.agent_state.stopped or name == component:
                each.agent_state.stopped = stopped if name == component else None
                each.agent_state.settle()

    def spend(self, component: str, amount: Spend) -> None:
        days = self.of(component).agent_state.spend
        days[self.today] = days.get(self.today, Spend()) + amount
        for day in sorted(days.keys() - {self.today})[:-_SPEND_DAYS]:
            del days[day]
