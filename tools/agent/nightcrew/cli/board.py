"""Tasks as rows of a table, and as JSON."""

from collections.abc import Iterable, Mapping
from textwrap import indent
from typing import Any

from nightcrew.cli.styles import Part, Styled
from nightcrew.cli.terminal import Terminal
from nightcrew.model import goals
from nightcrew.model.state import State
from nightcrew.model.task import Status, Task, TaskRef

NO_TASKS = "No tasks. `nightcrew plan` or `nightcrew task create` makes some."
_BAR = 12
_COLOURS = {
    Status.COMPLETED: "green",
    Status.IN_PROGRESS: "cyan",
    Status.FAILED: "red",
    Status.SKIPPED: "dim",
    **dict.fromkeys((Status.BLOCKED, Status.NEEDS_REVIEW, Status.TEST_FAILED), "yellow"),
}
_STYLED = {status: Styled(status, _COLOURS.get(status, "")) for status in Status}


def status_of(task: Task) -> Styled:
    return _STYLED[task.status]


def row(ref: TaskRef, task: Task) -> list[Part]:
    return [Styled(str(ref), "bold"), status_of(task), task.priority, task.title]


def show(terminal: Terminal, tasks: Iterable[tuple[TaskRef, Task]], margin: str = "") -> None:
    terminal.table([row(ref, task) for ref, task in tasks], margin)


def as_json(ref: TaskRef, task: Task) -> dict[str, Any]:
    """With the keys that a file leaves out while they are empty, so that a program can count on them."""
    stored = task.model_dump(mode="json", warnings=False)
    known = {name: stored.get(name, value) for name, value in vars(task).items()}
    return known | stored | {"component": ref.component}


def explain(terminal: Terminal, ref: TaskRef, task: Task, *more: tuple[str, object]) -> None:
    """A task that did not land: why, where its work is, and what to do."""
    terminal.line("  ", Styled(str(ref), "bold"), "  ", status_of(task), "  ", task.title)
    facts = (("why", task.reason), ("work", task.kept_branch), *more, ("next", task.next_step(ref)))
    for label, value in facts:
        if value:
            terminal.say(Styled(f"    {label + ':':<6}", "dim"), " ".join(str(value).split()))


def report(terminal: Terminal, verb: str, ref: TaskRef, task: Task) -> None:
    if terminal.wants_json:
        terminal.json(as_json(ref, task))
    else:
        terminal.say(f"{verb} ", Styled(str(ref), "bold"), f": {task.title}")


def section(terminal: Terminal, heading: str, text: str) -> None:
    if text:
        terminal.say("\n", Styled(heading, "bold"), "\n", indent(text, "  "))


def bar(percent: int) -> list[Part]:
    filled = _BAR * percent // 100
    return [Styled("█" * filled + "░" * (_BAR - filled), "green"), f" {percent}%"]


def goal_facts(state: State, steps: Mapping[TaskRef, int]) -> list[dict[str, Any]]:
    return [
        {
            **{name: value for name, value in vars(state.goal(ref)).items() if name != "imported"},
            **state.goal(ref).model_dump(mode="json"),
            "component": ref.component,
            "tasks": list(map(str, tasks)),
            "completed": sum(state[each].status == Status.COMPLETED for each in tasks),
            "progress": 100
            if state.goal(ref).status == "completed" and not tasks
            else goals.percent(state, tasks, steps),
        }
        for ref, tasks in goals.tasks_by_goal(state).items()
    ]


def goal_row(facts: Mapping[str, Any]) -> list[Part]:
    name, count = Styled(facts["id"] + "*" * facts["current"], "bold"), f"{facts['completed']}/{len(facts['tasks'])}"
    return [name, facts["status"], *bar(facts["progress"]), count, facts["name"]]
