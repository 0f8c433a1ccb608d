"""The scope is what a run is asked to take. This module also tells what a run would do, without doing it."""

from dataclasses import dataclass, replace
from itertools import islice

from nightcrew.flows.project import Project
from nightcrew.flows.report.outcome import Waiting
from nightcrew.flows.runtime.liveness import Liveness
from nightcrew.model import goals
from nightcrew.model.schedule import Schedule
from nightcrew.model.state import State
from nightcrew.model.task import TaskRef


@dataclass(frozen=True)
class Scope:
    """This names the components, and perhaps one task or one goal, as the person typed them."""

    names: list[str]
    task: str | None = None
    goal: str | None = None

    def schedule(self, project: Project, state: State, liveness: Liveness) -> Schedule:
        """Return the schedule of a run with this scope."""
        limits = project.settings.limits
        schedule = Schedule(
            components=self.names,
            shared=[component.name for component in project.components if component.shared],
            claimant=liveness.claimant(state, limits.stale_after),
            max_runners=limits.max_runners,
            need_specs=[component.name for component in project.components if component.require_spec],
            bot=project.settings.bot_name,
        )
        if self.task:
            near = self.names[0] if len(self.names) == 1 else ""
            schedule = replace(schedule, only_task=state.find(self.task, near=near))
        if self.goal:
            schedule = replace(schedule, only_goal=goals.find(state, self.goal))
        return schedule

    def unplanned_goal(self, state: State) -> TaskRef | None:
        """Return the goal that the run must plan first, if there is one."""
        ref = goals.find(state, self.goal) if self.goal else state.current_goal()
        if self.task or ref is None or ref.component not in self.names:
            return None
        goal = state.goal(ref)
        if goal.status != "active" or goal.planned or goals.tasks_by_goal(state)[ref]:
            return None
        return ref


def preview(
    project: Project, state: State, scope: Scope, liveness: Liveness | None = None
) -> tuple[list[Waiting], list[Waiting]]:
    """Return the tasks that a run would take, in order, and the open ones that it would leave."""
    schedule = scope.schedule(project, state, liveness or Liveness(project))
    taken = list(islice(schedule.order(state), project.settings.limits.max_iterations))
    return [Waiting(ref, state[ref], "") for ref in taken], not_taken(schedule, state, set(taken))


def not_taken(schedule: Schedule, state: State, taken: set[TaskRef]) -> list[Waiting]:
    """Return the other open tasks in the schedule's scope, each with what keeps it."""
    left = schedule.scope(state) - taken
    return [Waiting(ref, task, schedule.obstacle(state, ref)) for ref, task in state.tasks() if ref in left]
