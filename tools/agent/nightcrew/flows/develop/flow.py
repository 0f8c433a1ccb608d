"""This is `nightcrew run`: it gets the state ready, lets the workers take tasks, and sums up."""

from dataclasses import replace

from nightcrew.errors import Paused
from nightcrew.flows.develop.results import Results
from nightcrew.flows.develop.scope import Scope, not_taken
from nightcrew.flows.develop.workers import RunOptions, Workers
from nightcrew.flows.report.outcome import Outcome, Summary, Waiting
from nightcrew.flows.runtime import prompts, worker_dirs
from nightcrew.flows.runtime.context import RunContext
from nightcrew.flows.runtime.liveness import Liveness
from nightcrew.flows.runtime.rules import policy_of
from nightcrew.model.state import State
from nightcrew.model.task import TaskRef
from nightcrew.store.recovery import RecoveryRecords


def develop(context: RunContext, scope: Scope, *, jobs: int = 1, resume: bool = False, wait: bool = False) -> Summary:
    """Turn the tasks in the scope into checked commits, with `jobs` workers."""
    project = context.project
    instructions = prompts.instructions(project.root, prompts.DEVELOPMENT)
    options = RunOptions(instructions, policy_of(project), resume=resume, wait=wait)
    liveness = Liveness(project, context.forge_sync)
    results = Results()
    plan_failed = False
    with project.shutdown.listening():
        state = project.sync.start_writing()
        RecoveryRecords(project.repository).forget_settled(state)
        schedule = scope.schedule(project, state, liveness)
        workers = Workers(context, options, schedule, liveness, results)
        with context.forge_sync.updating():
            worker_dirs.salvage_all(project, context.observer.warn)
            goal = scope.unplanned_goal(state)
            if goal:
                plan_failed = not _plan_first(context, goal, results)

            # A planner that is paused need not keep the coding agents from their tasks.
            if results.stop is None or isinstance(results.stop, Paused):
                workers.work(min(jobs, project.settings.limits.max_iterations))

    tip = project.store.last_known_tip()
    state = project.store.state(tip)
    outcomes = _last_outcomes(results.outcomes, state)
    schedule = replace(schedule, claimant=liveness.claimant(state, project.settings.limits.stale_after))
    waiting = not_taken(schedule, state, {outcome.ref for outcome in outcomes})
    waiting = _with_stalls(waiting, workers.picker.stall_obstacles(state, tip.code))
    return Summary(outcomes, waiting, results.stop, workers.picker.limit_reached, plan_failed)


def _plan_first(context: RunContext, goal: TaskRef, results: Results) -> bool:
    """Plan a goal that has no tasks yet. Return False if the plan stayed invalid."""
    from nightcrew.flows.plan.flow import plan_goal  # Most runs do not plan, and it is slow to import.

    planning = plan_goal(context, goal)
    if planning.stop:
        results.stopped_by(planning.stop)
    for planned in planning.plans:
        if planned.result == "invalid":
            context.observer.warn(f"The plan for {goal.id} stayed invalid, so it has no tasks.")
            return False
        context.observer.info("planned", goal=goal.id, tasks=len(planned.merged.added))
    return True


def _last_outcomes(outcomes: list[Outcome], state: State) -> list[Outcome]:
    """Return one outcome for each task, since a task that stalled or was paused may have been taken again."""
    by_task = {}
    for outcome in outcomes:
        # A pull request gets its link only after its task is let go.
        if outcome.proposed and outcome.ref in state:
            outcome = replace(outcome, task=state[outcome.ref])
        by_task[outcome.ref] = outcome
    return list(by_task.values())


def _with_stalls(waiting: list[Waiting], stalls: dict[TaskRef, str]) -> list[Waiting]:
    """Give the tasks that look ready, but wait for a red base to be mended, that as their obstacle."""
    return [replace(task, obstacle=task.obstacle or stalls.get(task.ref, "")) for task in waiting]
