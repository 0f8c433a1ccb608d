"""Tasks become commits."""

from dataclasses import replace
from itertools import islice

from nightcrew.flows import places, prompts
from nightcrew.flows.claims import Claims, schedule_for
from nightcrew.flows.crew import Crew
from nightcrew.flows.liveness import Liveness
from nightcrew.flows.outcome import Summary, Waiting
from nightcrew.flows.project import Project
from nightcrew.flows.run import Run
from nightcrew.model.schedule import Schedule
from nightcrew.model.state import State
from nightcrew.model.task import TaskRef
from nightcrew.store.memos import Memos


def develop(run: Run, names: list[str], *, jobs: int = 1, resume: bool = False, wait: bool = False) -> Summary:
    project, summary = run.project, Summary()
    instructions = prompts.instructions(project.root, prompts.DEVELOPMENT)
    schedule = schedule_for(project, names, run.liveness)
    claims = Claims(run, schedule, summary, resume=resume)
    with run.stoppable():
        Memos(project.repository).forget_settled(project.sync.start_writing())
        with run.tracker.updating():
            places.salvage(project, run.observer.warn)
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


def preview(project: Project, names: list[str], liveness: Liveness) -> tuple[list[Waiting], list[Waiting]]:
    """The tasks that a run would take, in order, and the open ones that it would leave."""
    state, schedule = project.sync.view(), schedule_for(project, names, liveness)
    taken = list(islice(schedule.order(state), project.settings.limits.max_iterations))
    return [Waiting(ref, state[ref], "") for ref in taken], _waiting(schedule, state, set(taken))


def _waiting(schedule: Schedule, state: State, seen: set[TaskRef]) -> list[Waiting]:
    left = schedule.scope(state) - seen
    return [Waiting(ref, task, schedule.obstacle(state, ref)) for ref, task in state.tasks() if ref in left]
