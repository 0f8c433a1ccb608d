"""A test run on the branch turns a component green or red, and a red one gets a repair task."""

from nightcrew.model.agent_state import Green, Red
from nightcrew.model.state import State
from nightcrew.model.task import CLOSED, Priority, Status, Task, TaskRef
from nightcrew.model.text import fenced, listed, one_line, paragraphs


def turn_green(state: State, component: str, green: Green) -> None:
    """Record that a component's gates pass, and skip its repair tasks that have no worker and no pull request."""
    agent_state = state.of(component).agent_state
    if agent_state.red or not agent_state.green or agent_state.green.fingerprint != green.fingerprint:
        agent_state.green = green
        agent_state.red = None
        state.record(component, "test", details={"commit": green.commit, "result": "green"})
    for ref in _open_repairs(state, component):
        if state[ref].status != Status.IN_PROGRESS and not state[ref].pull_request:
            state.move(ref, Status.SKIPPED, reason=f"{component} is green again", kept_branch="")


def turn_red(state: State, component: str, red: Red) -> None:
    """Record that a gate of the component fails, unless that is already known of the same files."""
    agent_state = state.of(component).agent_state
    if not agent_state.red or agent_state.red.fingerprint != red.fingerprint:
        agent_state.green = None
        # It is copied, since `add_repair` changes it, and a transaction must leave its arguments alone.
        agent_state.red = red.model_copy()
        state.record(component, "test", details={"commit": red.commit, "result": "red"})


def add_repair(state: State, component: str, issue: int = 0) -> TaskRef | None:
    """Add a task that repairs a red component, unless this failure has had one or another is still open."""
    red = state.of(component).agent_state.red
    if not red or red.repair or _open_repairs(state, component):
        return None
    title = f"Repair {component}: {red.gate} fails"
    if red.failing:
        title += f" ({listed(red.failing, 2)})"
    task = Task(
        title=one_line(title),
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
