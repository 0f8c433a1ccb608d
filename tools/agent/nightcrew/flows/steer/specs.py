"""Making specs, reading them, and deciding on them."""

import re
from collections.abc import Collection

from nightcrew import templates
from nightcrew.errors import NeedsPerson
from nightcrew.flows.project import Project
from nightcrew.model import layout
from nightcrew.model.spec import Spec
from nightcrew.model.state import State
from nightcrew.model.task import CLOSED, SpecStatus, Task, TaskRef
from nightcrew.model.text import one_line, plain
from nightcrew.store.store import Transaction


def create(project: Project, name: str, language: str) -> tuple[TaskRef, Task]:
    def write(transaction: Transaction) -> tuple[TaskRef, Task]:
        state = transaction.state
        task, path = state[ref := state.find(name)], layout.spec(*ref)
        if path in project.store.entries(transaction.tip):
            raise NeedsPerson(f"{ref} has a spec already. Edit {path}.")
        values = {"ref": ref, "task": task, "today": state.today, "author": state.operator}
        filters = {"one_line": one_line, "as_text": _as_text}
        text = templates.render(f"spec.{language}.md.j2", filters, owner=task.assignee or state.operator, **values)
        transaction.files[path] = project.secrets.mask(plain(text)).encode(errors="replace")
        state.update(ref, spec_status="draft")
        state.record(ref.component, "spec_create", task=ref.id)
        transaction.subject = f"create a spec for {ref}"
        return ref, state[ref]

    ref, task = project.write("create a spec", write)
    project.sync.copy_for_editing(layout.spec(*ref))
    return ref, task


def decide(project: Project, name: str, status: SpecStatus, reason: str = "") -> tuple[TaskRef, Task]:
    def move(transaction: Transaction) -> tuple[TaskRef, Task]:
        state = transaction.state
        if layout.spec(*(ref := state.find(name))) not in project.store.entries(transaction.tip):
            raise no_spec(ref)
        if (old := state[ref].spec_status or "draft") != status or reason:
            state.update(ref, spec_status=status)
            details = {"from": old, "to": status} | ({"reason": reason} if reason else {})
            state.record(ref.component, "spec_status", task=ref.id, details=details)
        transaction.subject = f"the spec of {ref} is {status}"
        return ref, state[ref]

    return project.write("decide on a spec", move)


def read(project: Project, refs: Collection[TaskRef]) -> dict[TaskRef, str]:
    """Of those that have one, with a person's uncommitted edits."""
    paths = {layout.spec(*ref): ref for ref in refs}
    return {paths[path]: data.decode("utf-8-sig", errors="replace") for path, data in project.sync.read(paths).items()}


def steps(project: Project, state: State) -> dict[TaskRef, int]:
    """The percentage of ticked steps, for open tasks that have a spec."""
    if not any("/specs/" in path for path in project.sync.blobs()):
        return {}
    texts = read(project, [ref for ref, task in state.tasks() if task.status not in CLOSED])
    return {ref: Spec.read(text).percent for ref, text in texts.items()}


def no_spec(ref: TaskRef) -> NeedsPerson:
    return NeedsPerson(f"{ref} has no spec. `nightcrew spec create {ref}` makes one.")


def _as_text(text: str) -> str:
    """So that it opens no section or comment."""
    return re.sub(r"(?m)^( *)#", r"\1\\#", text).replace("<!--", "&lt;!--")
