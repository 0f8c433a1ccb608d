"""The issues that should be open. They follow from the state alone, so any run can file what is owed."""

from collections.abc import Iterator
from typing import NamedTuple

from nightcrew.model.agent_state import Deploy, Red, Stopped
from nightcrew.model.markdown import block, code, inline
from nightcrew.model.state import State
from nightcrew.model.task import CLOSED, Status, Task, TaskRef
from nightcrew.model.text import paragraphs

_LISTED = 300


class Notice(NamedTuple):
    cause: str
    title: str
    body: str
    is_open: bool = True


def notices(state: State) -> Iterator[Notice]:
    for name, component in state.components.items():
        agent_state = component.agent_state
        if agent_state.planned_tasks:
            yield _plan(state, name)
        if agent_state.red:
            yield _red(name, agent_state.red)
        if agent_state.deploy and agent_state.deploy.status == "failed":
            yield _deploy(name, agent_state.deploy)
    if stopped := state.stopped():
        yield _stop(stopped)
    for ref, task in state.tasks():
        # A pull request is its own notice.
        if task.needs_person and not task.pull_request:
            yield _stuck(ref, task)


def red_cause(component: str) -> str:
    return f"red/{component}"


def landed_issues(state: State) -> dict[int, list[TaskRef]]:
    """People's issues whose tasks have all landed, or were dropped before any work."""
    landed = {}
    for number, refs in state.tasks_by_issue().items():
        wanted = [ref for ref in refs if state[ref].status != Status.SKIPPED or state[ref].needs_person]
        if {state[ref].status for ref in wanted} == {Status.COMPLETED}:
            landed[number] = wanted
    return landed


def _plan(state: State, component: str) -> Notice:
    agent_state = state.of(component).agent_state
    refs = [ref for text in agent_state.planned_tasks if (ref := TaskRef.parse(text, component)) in state]
    done = sum(state[ref].status == Status.COMPLETED for ref in refs)
    passed_over = [f"- #{number} {inline(title)}" for number, title in agent_state.passed_over.items()]
    body = paragraphs(
        f"{done} of {len(refs)} tasks are completed. nightcrew keeps this list current.",
        "\n".join(_checklist_line(ref, state[ref]) for ref in refs[:_LISTED]),
        f"And {len(refs) - _LISTED} more: see `nightcrew task list`." if len(refs) > _LISTED else "",
        "These issues by maintainers were passed over, since they lack the label `ai-agent`:" if passed_over else "",
        "\n".join(passed_over),
    )
    is_open = any(state[ref].status not in CLOSED for ref in refs)
    return Notice(f"plan/{component}", f"Plan for {component}", body, is_open)


def _checklist_line(ref: TaskRef, task: Task) -> str:
    number = task.pull_request.number if task.pull_request else 0
    notes = [
        "" if task.status in (Status.PENDING, Status.COMPLETED) else task.status,
        f"from #{task.issue}" if task.issue else "",
        f"#{number}" if number else "",
    ]
    aside = f" ({', '.join(filter(None, notes))})" if any(notes) else ""
    return f"- [{'x' if task.status == Status.COMPLETED else ' '}] {code(str(ref))} {inline(task.title, 120)}{aside}"


def _stuck(ref: TaskRef, task: Task) -> Notice:
    what = {Status.FAILED: "is out of attempts", Status.NEEDS_REVIEW: "needs review"}.get(task.status)
    body = paragraphs(
        f"The task {code(str(ref))}, {inline(task.title)}, is `{task.status}`.",
        f"**Reason:** {inline(task.reason, 1000)}" if task.reason else "",
        f"**The end of the log:**\n\n{block(task.feedback)}" if task.feedback else "",
        f"**Kept work:** {code(task.kept_branch)}" if task.kept_branch else "",
        f"**Next:** {task.next_step(ref)}. This issue closes when the task moves on.",
    )
    return Notice(f"task/{ref}", f"{ref} {what or f'is {task.status}'}: {task.title}", body)


def _red(component: str, red: Red) -> Notice:
    body = paragraphs(
        f"`{red.gate}` of {code(component)} fails at {red.commit}, so it is not deployed.",
        "**Failing:**\n" + "\n".join(f"- {code(name)}" for name in red.failing) if red.failing else "",
        block(red.output),
        "The next plan makes a repair task of this. The issue closes when `nightcrew test` finds the component green.",
    )
    return Notice(red_cause(component), f"{component} is red: {red.gate} fails", body)


def _deploy(component: str, deploy: Deploy) -> Notice:
    body = paragraphs(
        f"{code(component)} is green at {deploy.commit}, but its `deploy` command failed.",
        block(deploy.output),
        "The next `nightcrew test --deploy` tries again, and closes this issue if it succeeds.",
    )
    return Notice(f"deploy/{component}", f"{component} could not be deployed to staging", body)


def _stop(stopped: Stopped) -> Notice:
    title = "the agent's quota is spent" if stopped.cause == "quota" else "the agent's key or settings were refused"
    advice = "No task was charged an attempt. This issue closes when the agent works again."
    return Notice(f"stop/{stopped.cause}", f"nightcrew stopped: {title}", paragraphs(block(stopped.message), advice))
