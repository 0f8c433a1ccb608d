"""Tasks become commits."""

from dataclasses import dataclass, replace
from itertools import islice

from nightcrew.errors import Paused
from nightcrew.flows.develop.picker import TaskPicker, schedule_for
from nightcrew.flows.develop.workers import Crew
from nightcrew.flows.project import Project
from nightcrew.flows.report.outcome import Summary, Waiting
from nightcrew.flows.runtime import prompts
from nightcrew.flows.runtime import worker_dirs as places
from nightcrew.flows.runtime.context import RunContext
from nightcrew.flows.runtime.liveness import Liveness
from nightcrew.model import goals
from nightcrew.model.schedule import Schedule
from nightcrew.model.state import State
from nightcrew.model.task import TaskRef
from nightcrew.store.recovery import RecoveryRecords


@dataclass(frozen=True)
class Scope:
    """What a run is asked to take, as the person typed it."""

    names: list[str]
    task: str | None = None
    goal: str | None = None

    def schedule(self, project: Project, state: State, liveness: Liveness) -> Schedule:
        task = state.find(self.task, near=self.names[0] if len(self.names) == 1 else "") if self.task else None
        goal = goals.find(state, self.goal) if self.goal else None
        return replace(schedule_for(project, self.names, liveness), only_task=task, only_goal=goal)

    def unplanned_goal(self, state: State) -> TaskRef | None:
        """The goal that the run must plan first."""
        ref = goals.find(state, self.goal) if self.goal else state.current_goal()
        if self.task or not ref or ref.component not in self.names:
            return None
        goal = state.goal(ref)
        return ref if goal.status == "active" and not goal.planned and not goals.tasks_by_goal(state)[ref] else None


def develop(run: RunContext, scope: Scope, *, jobs: int = 1, resume: bool = False, wait: bool = False) -> Summary:
    project, summary = run.project, Summary()
    instructions = prompts.instructions(project.root, prompts.DEVELOPMENT)
    with run.stoppable():
        state = project.sync.start_writing()
        RecoveryRecords(project.repository).forget_settled(state)
        schedule = scope.schedule(project, state, run.liveness)
        claims = TaskPicker(run, schedule, summary, resume=resume)
        with run.tracker.updating():
            places.salvage(project, run.observer.warn)
            if goal := scope.unplanned_goal(state):
                _plan_first(run, goal, summary)
            if not summary.stop or (wait and isinstance(summary.stop, Paused)):
                Crew(run, claims, summary, instructions, waits=wait).work(min(jobs, run.limits.max_iterations))
    tip = project.store.last_known_tip()
    state = project.store.state(tip)
    # A task that stalled may have been taken again.
    summary.outcomes = list({outcome.ref: outcome for outcome in summary.outcomes}.values())
    # A pull request gets its link only after its task is let go.
    summary.outcomes = [replace(o, task=state[o.ref]) if o.proposed and o.ref in state else o for o in summary.outcomes]
    stalled = claims.stalls.obstacles(state, tip.code)
    waiting = _waiting(schedule, state, {outcome.ref for outcome in summary.outcomes})
    summary.waiting = [replace(each, obstacle=each.obstacle or stalled.get(each.ref, "")) for each in waiting]
    return summary


def _plan_first(run: RunContext, goal: TaskRef, summary: Summary) -> None:
    from nightcrew.flows.plan.flow import plan_goal  # Most runs do not plan, and it is slow to import.

    planning = plan_goal(run, goal)
    summary.stop = planning.stop
    for planned in planning.plans:
        if planned.result == "invalid":
            summary.plan_failed = True
            run.observer.warn(f"The plan for {goal.id} stayed invalid, so it has no tasks.")
        else:
            run.observer.info("planned", goal=goal.id, tasks=len(planned.merged.added))


def preview(
    project: Project, state: State, scope: Scope, liveness: Liveness | None = None
) -> tuple[list[Waiting], list[Waiting]]:
    """The tasks that a run would take, in order, and the open ones that it would leave."""
    schedule = scope.schedule(project, state, liveness or Liveness(project))
    taken = list(islice(schedule.order(state), project.settings.limits.max_iterations))
    return [Waiting(ref, state[ref], "") for ref in taken], _waiting(schedule, state, set(taken))


def _waiting(schedule: Schedule, state: State, seen: set[TaskRef]) -> list[Waiting]:
    left = schedule.scope(state) - seen
    return [Waiting(ref, task, schedule.obstacle(state, ref)) for ref, task in state.tasks() if ref in left]
