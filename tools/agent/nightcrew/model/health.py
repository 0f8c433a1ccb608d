"""What a test run on the branch does to the state: green, red, and repair tasks."""

from nightcrew.model.agent_state import Green, Red
from nightcrew.model.state import State
from nightcrew.model.task import CLOSED, Priority, Status, Task, TaskRef
from nightcrew.model.text import fenced, listed, one_line, paragraphs


def turn_green(state: State, component: str, green: Green) -> None:
    agent_state = state.of(component).agent_state
    if agent_state.red or not agent_state.green or agent_state.green.fingerprint != green.fingerprint:
        agent_state.green, agent_state.red = green, None
        state.record(component, "test", details={"commit": green.commit, "result": "green"})
    for ref in _open_repairs(state, component):
        if state[ref].status != Status.IN_PROGRESS and not state[ref].pull_request:
            state.move(ref, Status.SKIPPED, reason=f"{component} is green again", kept_branch="")


def turn_red(state: State, component: str, red: Red) -> None:
    agent_state = state.of(component).agent_state
    if not agent_state.red or agent_state.red.fingerprint != red.fingerprint:
        agent_state.green, agent_state.red = None, red
        state.record(component, "test", details={"commit": red.commit, "result": "red"})


def add_repair(state: State, component: str, issue: int = 0) -> TaskRef | None:
    """One task for a red component, unless it has had one."""
    red = state.of(component).agent_state.red
    if not red or red.repair or _open_repairs(state, component):
        return None
    task = Task(
        title=one_line(f"Repair {component}: {red.gate} fails" + (f" ({listed(red.failing, 2)})" * bool(red.failing))),
        description=paragraphs(
            f"`{red.gate}` fails on the branch, at {red.commit[:10]}. Find the cause and mend it.",
            "\n".join(f"- {name}" for name in red.failing),
            fenced(red.output),
        ),
        acceptance_criteria=[f"{red.gate} of {component} passes, with no test skipped, weakened or removed"],
        priority=Priority.P0,
        repair=True,
        issue=issue,
    )
    ref = state.add(component, task)
    red.repair = ref.id
    return ref


def _open_repairs(state: State, component: str) -> list[TaskRef]:
    tasks = state.of(component).tasks.values()
    return [TaskRef(component, task.id) for task in tasks if task.repair and task.status not in CLOSED]
