"""The planner's prompt shows it the backlog, the open issues and the tasks that exist."""

import json

from nightcrew import templates
from nightcrew.flows.plan.inputs import PlanInputs
from nightcrew.flows.project import Project
from nightcrew.flows.runtime.prompts import FILTERS
from nightcrew.model.issue import Issue
from nightcrew.model.state import State
from nightcrew.model.task import CLOSED, Status
from nightcrew.model.text import plain
from nightcrew.store.schemas import schema


def for_planning(
    project: Project, inputs: PlanInputs, issues: list[Issue], state: State, errors: str, last_plan: str
) -> str:
    home = inputs.component
    own = list(state.of(home.name).tasks.values())
    brief = templates.render(
        "planning_brief.md.j2",
        FILTERS,
        home=home,
        components=list(project.components),
        files=inputs.files,
        goal=state.goal(inputs.goal) if inputs.goal else None,
        issues=issues,
        backlog=inputs.backlog(state),
        open_tasks=[task for task in own if task.status != Status.COMPLETED],
        completed=[task for task in own if task.status == Status.COMPLETED],
        elsewhere=[(r, t) for r, t in state.tasks() if r.component != home.name and t.status not in CLOSED],
        schema=json.dumps(schema("plan"), ensure_ascii=False),
        errors=errors,
        last_plan=last_plan,
    )
    return plain(f"{inputs.instructions}\n\n{brief}")
