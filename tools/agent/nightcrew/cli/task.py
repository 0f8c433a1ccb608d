"""`nightcrew task`"""

from textwrap import indent
from typing import Any

import click

from nightcrew.cli import board, options, task_review
from nightcrew.cli.terminal import Styled, Terminal
from nightcrew.errors import NeedsPerson
from nightcrew.flows import steer
from nightcrew.flows.project import Access
from nightcrew.model.evidence import MEANINGS
from nightcrew.model.state import State
from nightcrew.model.task import Status, Task, TaskRef, read_status


@click.group("task")
def command() -> None:
    """List, show, create, review and retry tasks.

    A task is named COMPONENT/ID, or by its ID alone where that is unambiguous.

    \b
    Example:
      nightcrew task show web-3
    """


@command.command("list")
@options.component
@click.option("--status", "statuses", multiple=True, metavar="STATUS", help="Only these. May be repeated.")
@options.local
@options.json
@click.pass_obj
def list_(terminal: Terminal, component: str | None, statuses: tuple[str, ...], local: bool) -> None:
    """List tasks.

    \b
    Example:
      nightcrew task list --component web --status pending
    """
    project = options.project(terminal, Access(local=local))
    names, wanted = project.components.select(component), set(map(read_status, statuses))
    if unknown := wanted.difference(Status):
        raise NeedsPerson(f"There is no status {unknown.pop()}. The statuses are: {', '.join(Status)}.")
    tasks = [
        (ref, task)
        for ref, task in project.sync.view().tasks()
        if (not component or ref.component in names) and (not wanted or task.status in wanted)
    ]
    if terminal.wants_json:
        terminal.json({"tasks": [board.as_json(ref, task) for ref, task in tasks]})
    elif tasks:
        board.show(terminal, tasks)
    else:
        terminal.say("No tasks. `nightcrew plan` or `nightcrew task create` makes some.")


@command.command()
@click.argument("name", metavar="ID")
@options.local
@options.json
@click.pass_obj
def show(terminal: Terminal, name: str, local: bool) -> None:
    """Show all about one task.

    \b
    Example:
      nightcrew task show web/web-3
    """
    state = options.project(terminal, Access(local=local)).sync.view()
    ref = state.find(name)
    if terminal.wants_json:
        terminal.json(board.as_json(ref, state[ref]))
        return
    terminal.say(Styled(f"{ref}  {state[ref].title}", "bold"))
    terminal.say(board.status_of(state[ref]), f", {state[ref].priority}, attempts: {state[ref].attempts}")
    for heading, text in _sections(state, ref).items():
        if text:
            terminal.say("\n", Styled(heading, "bold"), "\n", indent(text, "  "))


def _sections(state: State, ref: TaskRef) -> dict[str, str]:
    task = state[ref]
    return {
        "Description": task.description,
        "Acceptance criteria": "\n".join(f"- {criterion}" for criterion in task.acceptance_criteria),
        "Depends on": "\n".join(f"{other} ({state[other].status})" for other in state.prerequisites(ref)),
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
        return "None: no run of nightcrew completed it." if task.status == Status.COMPLETED else ""
    verb = "Proposed" if task.awaits_merge else "Landed"
    lines = [
        f"{evidence.grade}: {MEANINGS[evidence.grade]}",
        f"{verb} as {evidence.commit[:10]}, checked as {evidence.checked_commit[:10]}",
        *(f"{gate}: {gate.command}" for gate in evidence.gates),
    ]
    for heading, facts in evidence.facts.items():
        lines += [f"{heading}: {facts[0]}"] if len(facts) == 1 else [f"{heading}:", *(f"  {each}" for each in facts)]
    return "\n".join(lines)


@command.command()
@click.argument("title")
@options.component
@click.option("--description", metavar="TEXT", help="What to build, and where.")
@click.option("--priority", metavar="P0..P3", help="P0 is taken first. The default is P2.")
@click.option("--acceptance", "acceptance_criteria", multiple=True, metavar="TEXT", help="May be repeated.")
@click.option("--depends-on", "dependencies", multiple=True, metavar="ID", help="May be repeated.")
@click.option("--verify", metavar="COMMAND", help="A command that passes only when the task is done.")
@click.option("--may-change-tests", multiple=True, metavar="PATH", help="A test that it changes on purpose.")
@click.option("--repair", is_flag=True, help="It mends a red component, and is taken even while others must wait.")
@options.local
@options.json
@click.pass_obj
def create(terminal: Terminal, /, component: str | None, local: bool, **fields: Any) -> None:
    """Add a task.

    \b
    Example:
      nightcrew task create "Add a search box" --component web --priority P1
    """
    project = options.project(terminal, Access(local=local, online=True))
    board.report(terminal, "Created", *steer.create(project, project.components.one(component).name, fields))


@command.command()
@click.argument("name", metavar="ID")
@click.option("--answer", default="", metavar="TEXT", help="What the agent should know this time.")
@options.local
@options.json
@click.pass_obj
def retry(terminal: Terminal, name: str, answer: str, local: bool) -> None:
    """Give a stuck task fresh attempts.

    \b
    Example:
      nightcrew task retry web-3 --answer "Use the existing date picker"
    """
    project = options.project(terminal, Access(local=local, online=True))
    board.report(terminal, "The next run takes", *steer.retry(project, name, answer))


for each in (task_review.review, task_review.approve, task_review.reject):
    command.add_command(each)
