"""This module counts how the tasks stand, and how well runs have done them."""

from collections import Counter
from collections.abc import Collection
from typing import Any

from nightcrew.model.event import Event
from nightcrew.model.evidence import MEANINGS
from nightcrew.model.spending import Agent, agent_of
from nightcrew.model.state import State
from nightcrew.model.task import STUCK, Priority, Status, Task, TaskRef

_ENDED = STUCK | {Status.COMPLETED}


class Tally:
    """A tally counts tasks by their present state, and by the events that it is given."""

    def __init__(self, state: State, names: Collection[str]) -> None:
        """Count the tasks of the named components, or of all if there are no names."""
        self._tasks = {ref: task for ref, task in state.tasks() if not names or ref.component in names}
        self._tried: dict[TaskRef, Agent] = {}
        """These tasks were attempted, each at first by this agent."""
        self._got_stuck: set[TaskRef] = set()

    def add(self, component: str, event: Event) -> None:
        """Take note of the next event in a component's history.

        A retry resets a task's attempts, so only the history knows whether it ever got stuck.
        """
        ref = TaskRef(component, event.task)
        if event.action == "attempt" and not event.details.get("cut_short"):
            self._tried.setdefault(ref, agent_of(event))
        elif ref in self._tried and event.new_status in STUCK:
            self._got_stuck.add(ref)

    def first_try(self, agent: Agent | None = None) -> dict[str, Any]:
        """Count how many of the tasks that runs took to an end landed at the first try.

        With an agent, only the tasks that it began are counted.
        """
        ended = 0
        landed = 0
        for ref, first_agent in self._tried.items():
            task = self._tasks.get(ref)
            if not task or task.status not in _ENDED or agent not in (None, first_agent):
                continue
            ended += 1
            # To wait for a pull request is not to get stuck, although the status is the same.
            got_stuck = ref in self._got_stuck and not task.pull_request
            if _landed_at_once(task) and not got_stuck:
                landed += 1
        return {"landed": landed, "of": ended, "rate": landed / ended if ended else None}

    @property
    def figures(self) -> dict[str, Any]:
        """These are all the counts, by the keys that `stats --json` prints."""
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
    if task.evidence:
        return task.evidence.grade
    return "by_hand" if task.completed_by else "none"
