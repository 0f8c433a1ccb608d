"""A person's changes to the tasks. Each is one transaction."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import ValidationError

from nightcrew.config.settings import misspelt_cli
from nightcrew.errors import NeedsPerson
from nightcrew.flows.project import Project
from nightcrew.model import claim, goals, graph, reading
from nightcrew.model import pause as pauses
from nightcrew.model.document import Document
from nightcrew.model.lease import Lease
from nightcrew.model.moves import move_by_hand
from nightcrew.model.state import State
from nightcrew.model.task import Status, Task, TaskRef
from nightcrew.model.text import listed
from nightcrew.store.store import Transaction

D = TypeVar("D", bound=Document)


def validated(model: type[D], fields: Mapping[str, Any]) -> D:
    """From what a person typed."""
    if slip := misspelt_cli(fields.get("model") or ""):
        raise NeedsPerson(f"The model is {fields['model']}, but {slip}.")
    try:
        return model.model_validate({key: list(v) if isinstance(v, tuple) else v for key, v in fields.items()})
    except ValidationError as error:
        first = error.errors()[0]
        raise NeedsPerson(f"The {first['loc'][0]} {reading.complaint(first)}") from None


def create(project: Project, component: str | None, fields: Mapping[str, Any]) -> tuple[TaskRef, Task]:
    task = validated(Task, fields)

    def add(transaction: Transaction) -> tuple[TaskRef, Task]:
        state = transaction.state
        home = _home(project, state, component, task)
        ref = state.add(home, _resolved(state, home, task))
        transaction.subject = f"create {ref}"
        return ref, state[ref]

    return project.write("create a task", add)


def _home(project: Project, state: State, component: str | None, task: Task) -> str:
    """Without --component: a category that names one, or that of its goal."""
    goal = goals.find(state, task.goal) if task.goal else None
    of_goal = goal.component if goal and not state.goal(goal).whole_project else None
    of_category = task.category if task.category in project.components.names else None
    return project.components.one(component or of_goal or of_category).name


def _resolved(state: State, home: str, task: Task) -> Task:
    """With its dependencies and its goal written as the files have them."""
    needed = dict.fromkeys(state.find(text, near=home).seen_from(home) for text in task.dependencies)
    return task.but(dependencies=[*needed], goal=goals.find(state, task.goal).seen_from(home) if task.goal else "")


def edit(project: Project, name: str, fields: Mapping[str, Any]) -> tuple[TaskRef, Task]:
    typed = validated(Task, {"title": "unchanged", **fields})

    def change(transaction: Transaction) -> tuple[TaskRef, Task]:
        state = transaction.state
        before = state[ref := state.find(name)]
        wanted = _resolved(state, ref.component, typed)
        if changes := {key: getattr(wanted, key) for key in fields if getattr(wanted, key) != getattr(before, key)}:
            state.update(ref, **changes)
            state.record(ref.component, "task_edit", task=ref.id, details={"fields": sorted(changes)})
            for flaw in graph.flaws(state):
                raise NeedsPerson(f"Nothing was changed, since {flaw.message}")
        transaction.subject = f"edit {ref}"
        return ref, state[ref]

    return project.write("edit a task", change)


def set_status(project: Project, name: str, status: Status, reason: str) -> tuple[TaskRef, Task]:
    def move(transaction: Transaction) -> tuple[TaskRef, Task]:
        move_by_hand(transaction.state, ref := transaction.state.find(name), status, reason.strip())
        transaction.subject = f"set {ref} to {status} by hand"
        return ref, transaction.state[ref]

    return project.write("set a status", move)


def reject(project: Project, name: str, reason: str) -> tuple[TaskRef, Task]:
    if not reason.strip():
        raise NeedsPerson("The reason is empty. Say with --reason what the agent must do differently.")

    def send_back(transaction: Transaction) -> tuple[TaskRef, Task]:
        ref = transaction.state.find(name)
        claim.reject(transaction.state, ref, reason.strip())
        return ref, transaction.state[ref]

    return project.write(f"reject {name}", send_back)


def retry(project: Project, name: str, answer: str) -> tuple[TaskRef, Task]:
    def reopen(transaction: Transaction) -> tuple[TaskRef, Task]:
        ref = transaction.state.find(name)
        claim.retry(transaction.state, ref, answer)
        return ref, transaction.state[ref]

    return project.write(f"retry {name}", reopen)


def pause(project: Project, names: list[str], reason: str) -> list[TaskRef]:
    """Returns the tasks that workers still have."""

    def stop(transaction: Transaction) -> list[TaskRef]:
        pauses.pause(transaction.state, names, reason.strip())
        return [ref for ref, _ in transaction.state.claims() if ref.component in names]

    return project.write(f"pause {listed(names, 3)}", stop)


def resume(project: Project, names: list[str]) -> list[str]:
    return project.write(f"resume {listed(names, 3)}", lambda each: pauses.resume(each.state, names))


def unlock(project: Project, name: str | None) -> list[tuple[TaskRef, Lease]]:
    """`name` is a task or a component. With none, all claims are freed."""

    def free(transaction: Transaction) -> list[tuple[TaskRef, Lease]]:
        state = transaction.state
        freed = [(ref, lease) for ref, lease in state.claims() if not name or name in ("all", ref.component)]
        if name and name not in ("all", *project.components.names, *state.components):
            freed = [(ref, lease)] if (lease := state.claim(ref := state.find(name))) else []
        for ref, _ in freed:
            claim.unlock(state, ref)
        return freed

    return project.write(f"unlock {name or 'all'}", free)
