"""A person's changes to the goals. Each is one transaction."""

from collections.abc import Callable, Mapping
from typing import Any

from nightcrew.errors import NeedsPerson
from nightcrew.flows.project import Project
from nightcrew.flows.steer.tasks import validated
from nightcrew.model import goals
from nightcrew.model.state import State
from nightcrew.model.task import Goal, GoalStatus, TaskRef
from nightcrew.model.text import counted, listed
from nightcrew.store.store import Transaction

Changed = tuple[State, TaskRef]


def create(project: Project, component: str | None, fields: Mapping[str, Any]) -> Changed:
    """With no component among several, its tasks may go to any."""
    components = project.components
    home = components.named(component).name if component else components.names[-1]
    goal = validated(Goal, {**fields, "whole_project": not component and len(components.names) > 1})

    def add(state: State) -> TaskRef:
        goals.switch(state, ref := goals.add(state, home, goal))
        return ref

    return _change(project, "create", add)


def switch(project: Project, name: str) -> Changed:
    def make_current(state: State) -> TaskRef:
        if (status := state.goal(ref := goals.find(state, name)).status) in ("completed", "archived"):
            raise NeedsPerson(f"{ref.id} is {status}. `nightcrew goal resume {ref.id}` makes it active again.")
        goals.switch(state, ref)
        return ref

    return _change(project, "switch to", make_current)


def move(project: Project, name: str | None, status: GoalStatus, reason: str, warn: Callable[[str], None]) -> Changed:
    def set_status(state: State) -> TaskRef:
        goals.move(state, ref := goals.find(state, name), status, reason)
        return ref

    state, ref = _change(project, f"set to {status}", set_status)
    if status == "completed" and (left := goals.open_tasks(state, ref)):
        warn(f"{ref.id} has {counted(len(left), 'open task')}, which no run takes now: {listed(map(str, left), 5)}.")
    return state, ref


def _change(project: Project, verb: str, change: Callable[[State], TaskRef]) -> Changed:
    def apply(transaction: Transaction) -> Changed:
        ref = change(transaction.state)
        transaction.subject = f"{verb} {ref.id}"
        return transaction.state, ref

    return project.write(verb, apply)
