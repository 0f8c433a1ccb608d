"""Tasks as rows of a table, and as JSON."""

from collections.abc import Iterable
from typing import Any

from nightcrew.cli.terminal import Part, Styled, Terminal
from nightcrew.model.task import Status, Task, TaskRef

_COLOURS = {
    Status.COMPLETED: "green",
    Status.IN_PROGRESS: "cyan",
    Status.FAILED: "red",
    Status.SKIPPED: "dim",
    **dict.fromkeys((Status.BLOCKED, Status.NEEDS_REVIEW, Status.TEST_FAILED), "yellow"),
}


def status_of(task: Task) -> Styled:
    return Styled(task.status, _COLOURS.get(task.status, ""))


def row(ref: TaskRef, task: Task) -> list[Part]:
    return [Styled(str(ref), "bold"), status_of(task), task.priority, task.title]


def show(terminal: Terminal, tasks: Iterable[tuple[TaskRef, Task]], indent: str = "") -> None:
    terminal.table([row(ref, task) for ref, task in tasks], indent)


def as_json(ref: TaskRef, task: Task) -> dict[str, Any]:
    """With the keys that a file leaves out while they are empty, so that a program can count on them."""
    stored = task.model_dump(mode="json", warnings=False)
    known = {name: stored.get(name, value) for name, value in vars(task).items()}
    return known | stored | {"component": ref.component}


def explain(terminal: Terminal, ref: TaskRef, task: Task, *more: tuple[str, object]) -> None:
    """A task that did not land: why, where its work is, and what to do."""
    terminal.say("  ", Styled(str(ref), "bold"), "  ", status_of(task), "  ", " ".join(task.title.split()))
    facts = (("why", task.reason), ("work", task.kept_branch), *more, ("next", task.next_step(ref)))
    for label, value in facts:
        if value:
            terminal.say(Styled(f"    {label + ':':<6}", "dim"), " ".join(str(value).split()))


def report(terminal: Terminal, verb: str, ref: TaskRef, task: Task) -> None:
    if terminal.wants_json:
        terminal.json(as_json(ref, task))
    else:
        terminal.say(f"{verb} ", Styled(str(ref), "bold"), f": {task.title}")
