"""`nightcrew task`"""

from collections.abc import Mapping
from itertools import compress

import click

from nightcrew.cli import arguments, board, options, task_changes, task_graph, task_review
from nightcrew.cli.styles import Part, Styled
from nightcrew.cli.terminal import Terminal
from nightcrew.flows.project import Access
from nightcrew.flows.steer import specs
from nightcrew.flows.steer import tasks as steer
from nightcrew.model import goals, layout
from nightcrew.model.evidence import MEANINGS
from nightcrew.model.state import State
from nightcrew.model.task import Status, Task, TaskRef
from nightcrew.model.text import folded


@click.group("task")
def command() -> None:
    """Create, list, change and review tasks.

    A task is named COMPONENT/ID, or where that is unambiguous by its ID or its number: 3, or feature_003.

    \b
    Example:
      nightcrew task show web-3
    """


@command.command("list")
@options.component
@click.option("--status", "statuses", multiple=True, metavar="STATUS", help="Only these. May be repeated.")
@click.option("--priority", metavar="P0..P3", help="Only this priority.")
@click.option("--category", metavar="WORD", help="Only this category.")
@click.option("--assignee", metavar="NAME", help='Only this person\'s. "" is those of nobody.')
@options.goal("Only this goal's.")
@options.local
@options.json
@click.pass_obj
def list_(
    terminal: Terminal,
    /,
    component: str | None,
    statuses: tuple[str, ...],
    goal: str | None,
    local: bool,
    **fields: str | None,
) -> None:
    """List tasks.

    \b
    Example:
      nightcrew task list --component web --status pending
    """
    project = options.project(terminal, Access(local=local))
    names, wanted = project.components.select(component), set(map(options.status_named, statuses))
    if fields["priority"] is not None:
        fields["priority"] = steer.validated(Task, {"title": "any", "priority": fields["priority"]}).priority
    equal = {key: folded(value) for key, value in fields.items() if value is not None}
    state = project.sync.view()
    of_goal = goals.find(state, goal) if goal else None
    tasks = [
        (ref, task)
        for ref, task in state.tasks()
        if (not component or ref.component in names) and (not wanted or task.status in wanted)
        if not of_goal or state.goal_of(ref) == of_goal
        if not equal or all(folded(vars(task)[key]) == value for key, value in equal.items())
    ]
    steps = specs.steps(project, state)
    if terminal.wants_json:
        rows = [board.as_json(ref, task) | {"progress": goals.percent(state, [ref], steps)} for ref, task in tasks]
        terminal.json({"tasks": rows})
    elif tasks:
        terminal.table(_rows(tasks, steps))
    else:
        terminal.say("No task matches." if any(state.tasks()) else board.NO_TASKS)


def _rows(tasks: list[tuple[TaskRef, Task]], steps: Mapping[TaskRef, int]) -> list[list[Part]]:
    """A column that would be empty is left out."""
    rows = [board.row(ref, task) for ref, task in tasks]
    extras = [(f"{steps[ref]}%" if ref in steps else "", task.category, task.assignee) for ref, task in tasks]
    if not any(used := [any(column) for column in zip(*extras, strict=True)]):
        return rows
    return [[*row[:-1], *compress(extra, used), row[-1]] for row, extra in zip(rows, extras, strict=True)]


@command.command()
@arguments.task
@options.local
@options.json
@click.pass_obj
def show(terminal: Terminal, name: str, local: bool) -> None:
    """Show all about one task.

    \b
    Example:
      nightcrew task show web/web-3
    """
    project = options.project(terminal, Access(local=local))
    state = project.sync.view()
    task = state[ref := state.find(name)]
    percent = goals.percent(state, [ref], specs.steps(project, state))
    if terminal.wants_json:
        terminal.json(board.as_json(ref, task) | {"progress": percent})
        return
    facts = {"attempts": str(task.attempts), "category": task.category, "assignee": task.assignee, "model": task.model}
    terminal.say(Styled(f"{ref}  {task.title}", "bold"))
    terminal.say(
        board.status_of(task), f", {percent}%, {task.priority}", *(f", {k}: {v}" for k, v in facts.items() if v)
    )
    for heading, text in _sections(state, ref).items():
        board.section(terminal, heading, text)


def _sections(state: State, ref: TaskRef) -> dict[str, str]:
    task = state[ref]
    return {
        "Description": task.description,
        "Acceptance criteria": "\n".join(f"- {criterion}" for criterion in task.acceptance_criteria),
        "Depends on": "\n".join(f"{other} ({state[other].status})" for other in state.prerequisites(ref)),
        "Goal": f"{goal.id}: {state.goal(goal).name}" if (goal := state.goal_of(ref)) else "",
        "Spec": f"{task.spec_status}: {layout.spec(*ref)}" if task.spec_status else "",
        "Imported": f"{task.imported.id} from {task.imported.source}".strip() if task.imported else "",
        "Verify": task.verify,
        "May change tests": "\n".join(task.may_change_tests),
        "Backlog item": task.backlog_item.text if task.backlog_item else "",
        "Issue": f"#{task.issue}" if task.issue else "",
        "Pull request": task.pull_request.url if task.pull_request else "",
        "Evidence": _evidence(task),
        "Reason": task.reason,
        "Feedback for the next attempt": task.feedback,
        "Kept work": task.kept_branch,
        "Next": task.next_step(ref),
    }


def _evidence(task: Task) -> str:
    if not (evidence := task.evidence):
        how = f"{task.completed_by} completed it by hand" if task.completed_by else "no run of nightcrew completed it"
        return f"None: {how}." if task.status == Status.COMPLETED else ""
    verb = "Proposed" if task.awaits_merge else f"Verified by {task.completed_by}" if task.completed_by else "Landed"
    lines = [
        f"{evidence.grade}: {MEANINGS[evidence.grade]}",
        f"{verb} as {evidence.commit[:10]}, checked as {evidence.checked_commit[:10]}",
        *(f"{gate}: {gate.command}" for gate in evidence.gates),
    ]
    for heading, facts in evidence.facts.items():
        lines += [f"{heading}: {facts[0]}"] if len(facts) == 1 else [f"{heading}:", *(f"  {each}" for each in facts)]
    return "\n".join(lines)


for each in (
    *(task_changes.create, task_changes.edit, task_changes.status, task_changes.verify, task_changes.retry),
    *(task_review.review, task_review.approve, task_review.reject, task_graph.graph, task_graph.why),
):
    command.add_command(each)
