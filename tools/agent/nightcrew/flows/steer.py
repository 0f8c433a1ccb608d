"""A person's changes to the tasks. Each is one transaction."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from nightcrew.errors import NeedsPerson
from nightcrew.flows.project import Project
from nightcrew.model import claim, reading
from nightcrew.model import pause as pauses
from nightcrew.model.lease import Lease
from nightcrew.model.task import Task, TaskRef
from nightcrew.model.text import listed
from nightcrew.store.store import Transaction


def create(project: Project, component: str, fields: Mapping[str, Any]) -> tuple[TaskRef, Task]:
    try:
        task = Task.model_validate({key: list(v) if isinstance(v, tuple) else v for key, v in fields.items()})
    except ValidationError as error:
        first = error.errors()[0]
        raise NeedsPerson(f"The {first['loc'][0]} {reading.complaint(first)}") from None

    def add(transaction: Transaction) -> tuple[TaskRef, Task]:
        state = transaction.state
        prerequisites = [state.find(text, near=component).seen_from(component) for text in task.dependencies]
        ref = state.add(component, task.but(dependencies=prerequisites))
        transaction.subject = f"create {ref}"
        return ref, state[ref]

    project.sync.start_writing()
    return project.store.transact("create a task", add)


def reject(project: Project, name: str, reason: str) -> tuple[TaskRef, Task]:
    if not reason.strip():
        raise NeedsPerson("The reason is empty. Say with --reason what the agent must do differently.")

    def send_back(transaction: Transaction) -> tuple[TaskRef, Task]:
        ref = transaction.state.find(name)
        claim.reject(transaction.state, ref, reason.strip())
        return ref, transaction.state[ref]

    project.sync.start_writing()
    return project.store.transact(f"reject {name}", send_back)


def retry(project: Project, name: str, answer: str) -> tuple[TaskRef, Task]:
    def reopen(transaction: Transaction) -> tuple[TaskRef, Task]:
        ref = transaction.state.find(name)
        claim.retry(transaction.state, ref, answer)
        return ref, transaction.state[ref]

    project.sync.start_writing()
    return project.store.transact(f"retry {name}", reopen)


def pause(project: Project, names: list[str], reason: str) -> list[TaskRef]:
    """Returns the tasks that workers still have."""

    def stop(transaction: Transaction) -> list[TaskRef]:
        pauses.pause(transaction.state, names, reason.strip())
        return [ref for ref, _ in transaction.state.claims() if ref.component in names]

    project.sync.start_writing()
    return project.store.transact(f"pause {listed(names, 3)}", stop)


def resume(project: Project, names: list[str]) -> list[str]:
    project.sync.start_writing()
    return project.store.transact(f"resume {listed(names, 3)}", lambda each: pauses.resume(each.state, names))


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

    project.sync.start_writing()
    return project.store.transact(f"unlock {name or 'all'}", free)
