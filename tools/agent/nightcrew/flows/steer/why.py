"""All that keeps a task from running."""

from itertools import takewhile

from nightcrew.flows.develop.picker import schedule_for
from nightcrew.flows.project import Project
from nightcrew.flows.runtime.liveness import Liveness
from nightcrew.model.schedule import takeable
from nightcrew.model.state import State
from nightcrew.model.task import CLOSED, Status, TaskRef


def explain(project: Project, state: State, ref: TaskRef) -> tuple[list[str], int]:
    """The reasons, and for a ready task how many a run would take before it."""
    task, limits, names = state[ref], project.settings.limits, project.components.names
    if task.status in CLOSED:
        return [f"it is {task.status}" + (f": {task.reason}" if task.reason else "")], 0
    if ref.component not in names:
        return [f"{ref.component} is no longer a component"], 0
    schedule = schedule_for(project, names, Liveness(project))
    reasons = [
        f"it is {task.status}: {each}" if each == task.reason else each for each in schedule.obstacles(state, ref)
    ]
    if not (task.verify or project.components[ref.component].test):
        reasons.append(f"there is nothing to judge it by: it has no `verify`, and {ref.component} no `test`")
    if takeable(task) and task.status != Status.PENDING_TEST and not schedule.claim_on(state, ref):
        if task.attempts >= limits.max_retries:
            reasons.append("it has no attempt left")
        if refusal := project.refusal(state, project.agent_selector.for_task(ref.component, task, task.attempts + 1)):
            reasons.append(str(refusal))
    return reasons, 0 if reasons else sum(1 for _ in takewhile(lambda other: other != ref, schedule.order(state)))
