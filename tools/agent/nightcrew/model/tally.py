"""How the tasks stand, and how well runs have done them."""

from collections import Counter
from collections.abc import Collection
from typing import Any

from nightcrew.model.event import Event
from nightcrew.model.evidence import MEANINGS
from nightcrew.model.state import State
from nightcrew.model.task import STUCK, Priority, Status, Task, TaskRef


class Tally:
    def __init__(self, state: State, names: Collection[str]) -> None:
        """With no names, of all components."""
        self._tasks = {ref: task for ref, task in state.tasks() if not names or ref.component in names}
        self._tried: set[TaskRef] = set()
        self._stumbled: set[TaskRef] = set()

    def add(self, component: str, event: Event) -> None:
        """A retry resets a task's attempts, so only the history knows whether it stumbled."""
        ref = TaskRef(component, event.task)
        if event.action == "attempt":
            self._tried.add(ref)
        elif ref in self._tried and event.new_status in STUCK:
            self._stumbled.add(ref)

    @property
    def figures(self) -> dict[str, Any]:
        tasks = self._tasks.values()
        ended = {
            ref: t for ref, t in self._tasks.items() if ref in self._tried and t.status in {*STUCK, Status.COMPLETED}
        }
        landed = sum(
            _landed_at_once(task) and (ref not in self._stumbled or bool(task.pull_request))
            for ref, task in ended.items()
        )
        grades = (_grade(task) for task in tasks if task.status == Status.COMPLETED)
        return {
            "tasks": len(tasks),
            "counts": dict.fromkeys(Status, 0) | Counter(task.status for task in tasks),
            "priorities": dict.fromkeys(Priority, 0) | Counter(task.priority for task in tasks),
            "categories": Counter(task.category for task in tasks if task.category),
            "grades": dict.fromkeys((*MEANINGS, "by_hand", "none"), 0) | Counter(grades),
            "first_try": {"landed": landed, "of": len(ended), "rate": landed / len(ended) if ended else None},
        }


def _landed_at_once(task: Task) -> bool:
    return task.status == Status.COMPLETED and task.attempts <= 1 and not task.completed_by


def _grade(task: Task) -> str:
    return task.evidence.grade if task.evidence else "by_hand" if task.completed_by else "none"
