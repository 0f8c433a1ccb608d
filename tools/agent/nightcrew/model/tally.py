"""How the tasks stand, and how well runs have done them."""

from collections import Counter
from collections.abc import Collection
from typing import Any

from nightcrew.model.event import Event
from nightcrew.model.evidence import MEANINGS
from nightcrew.model.spending import Agent, agent_of
from nightcrew.model.state import State
from nightcrew.model.task import STUCK, Priority, Status, Task, TaskRef


class Tally:
    def __init__(self, state: State, names: Collection[str]) -> None:
        """With no names, of all components."""
        self._tasks = {ref: task for ref, task in state.tasks() if not names or ref.component in names}
        self._tried: dict[TaskRef, Agent] = {}
        """With the agent that made its first attempt."""
        self._stumbled: set[TaskRef] = set()

    def add(self, component: str, event: Event) -> None:
        """A retry resets a task's attempts, so only the history knows whether it stumbled."""
        ref = TaskRef(component, event.task)
        if event.action == "attempt" and not event.details.get("cut_short"):
            self._tried.setdefault(ref, agent_of(event))
        elif ref in self._tried and event.new_status in STUCK:
            self._stumbled.add(ref)

    def first_try(self, agent: Agent | None = None) -> dict[str, Any]:
        """Of the tasks that runs took to an end, or those of them that this agent began."""
        began = (ref for ref, first in self._tried.items() if agent in (None, first) and ref in self._tasks)
        ended = {ref: self._tasks[ref] for ref in began if self._tasks[ref].status in {*STUCK, Status.COMPLETED}}
        # A task that waits for its pull request has not stumbled.
        smooth = (task for ref, task in ended.items() if ref not in self._stumbled or task.pull_request)
        landed = sum(map(_landed_at_once, smooth))
        return {"landed": landed, "of": len(ended), "rate": landed / len(ended) if ended else None}

    @property
    def figures(self) -> dict[str, Any]:
        tasks = self._tasks.values()
        grades = (_grade(task) for task in tasks if task.status == Status.COMPLETED)
        return {
            "tasks": len(tasks),
            "counts": dict.fromkeys(Status, 0) | Counter(task.status for task in tasks),
            "priorities": dict.fromkeys(Priority, 0) | Counter(task.priority for task in tasks),
            "categories": Counter(task.category for task in tasks if task.category),
            "grades": dict.fromkeys((*MEANINGS, "by_hand", "none"), 0) | Counter(grades),
            "first_try": self.first_try(),
        }


def _landed_at_once(task: Task) -> bool:
    return task.status == Status.COMPLETED and task.attempts <= 1 and not task.completed_by


def _grade(task: Task) -> str:
    return task.evidence.grade if task.evidence else "by_hand" if task.completed_by else "none"
