"""A project's status: what needs a person, what is running, and how far the goals and components are."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from nightcrew.cli import board
from nightcrew.cli.styles import Part, Styled
from nightcrew.cli.terminal import Terminal
from nightcrew.errors import Paused
from nightcrew.flows.project import Project
from nightcrew.flows.steer import specs
from nightcrew.model import goals, pause
from nightcrew.model.lease import Lease
from nightcrew.model.state import State
from nightcrew.model.task import Status, Task, TaskRef
from nightcrew.model.text import counted, span
from nightcrew.system.process.machine import known_dead


def _names(project: Project, state: State, component: str | None) -> list[str]:
    return sorted(project.components.select(component) if component else {*project.components.names, *state.components})


def show(terminal: Terminal, project: Project, state: State, component: str | None) -> None:
    names, steps = _names(project, state, component), specs.steps(project, state)
    if stuck := _stuck(state, names):
        terminal.say(Styled("Needs you", "bold"))
        for ref, task in stuck:
            board.explain(terminal, ref, task)
    for paused in _pauses(state, names):
        terminal.say(Styled("Paused: ", "bold"), str(paused))
    if running := _running(state, names):
        terminal.say(Styled("Running", "bold"))
        terminal.table([[str(ref), _held(state, ref, lease), state[ref].title] for ref, lease in running], "  ")
    if shown := [each for each in _goals(state, names, steps) if each["status"] != "archived"]:
        terminal.say(Styled("Goals", "bold"))
        terminal.table([board.goal_row(each) for each in shown], "  ")
    terminal.say(Styled(f"Components on {project.store.branch}", "bold"))
    terminal.table([_progress(project, state, name, steps) for name in names], "  ")
    if (spent := state.spent_today()).agent_runs:
        cost = f", ${spent.cost:.2f}" if spent.cost else ""
        cap = project.settings.limits.max_agent_runs_per_day
        runs = counted(spent.agent_runs, "agent run") + (f" of {cap:,}" if cap else "")
        terminal.say(f"Today: {runs}, {counted(spent.tokens, 'token')}{cost}")
    if not any(state.of(name).tasks for name in names):
        start = "`nightcrew goal create`, or list what you want in a tasks.md and run `nightcrew plan`"
        terminal.say(
            f"Next: {'`nightcrew run` plans the current goal, and does it' if state.current_goal() else start}."
        )


def _goals(state: State, names: list[str], steps: Mapping[TaskRef, int]) -> list[dict[str, Any]]:
    return [each for each in board.goal_facts(state, steps) if each["whole_project"] or each["component"] in names]


def _percent(state: State, name: str, steps: Mapping[TaskRef, int]) -> int:
    return goals.percent(state, (TaskRef(name, task_id) for task_id in state.of(name).tasks), steps)


def _progress(project: Project, state: State, name: str, steps: Mapping[TaskRef, int]) -> list[Part]:
    counts = _counts(state, name)
    words = ", ".join(f"{count:,} {status}" for status, count in counts.items() if count) or "no tasks"
    if name not in project.components.names:
        words += " (no longer a component, so no run takes them)"
    return [Styled(name, "bold"), *board.bar(_percent(state, name, steps)), words]


def _held(state: State, ref: TaskRef, lease: Lease) -> str:
    notes = (
        lease.holder.name,
        span(_age(state, lease)),
        "stale" if lease.expires <= state.now else "its process is gone" if known_dead(lease.holder) else "",
        "holds the global lock" if state.lock.task == str(ref) else "",
        "waits for the global lock" if str(ref) in state.lock.waiting else "",
    )
    return ", ".join(filter(None, notes))


def _age(state: State, lease: Lease) -> int:
    return max(0, int((state.now - lease.since).total_seconds()))


def _claim_json(state: State, lease: Lease) -> dict[str, Any]:
    stale = lease.expires <= state.now or known_dead(lease.holder)
    return lease.model_dump(mode="json") | {"age_seconds": _age(state, lease), "stale": stale}


def _pauses(state: State, names: list[str]) -> list[Paused]:
    return [
        *filter(
            None,
            (
                *(pause.by_quota(state, [agent]) for agent in pause.paused_agents(state)),
                *(pause.by_person(state, name) for name in names),
            ),
        )
    ]


def as_json(project: Project, state: State, component: str | None) -> dict[str, Any]:
    names, steps = _names(project, state, component), specs.steps(project, state)
    return {
        "branch": project.store.branch,
        "components": [_component_json(project, state, n) | {"progress": _percent(state, n, steps)} for n in names],
        "goals": _goals(state, names, steps),
        "needs_person": [board.as_json(ref, task) for ref, task in _stuck(state, names)],
        "running": [
            board.as_json(ref, state[ref]) | {"claim": _claim_json(state, lease)}
            for ref, lease in _running(state, names)
        ],
        "global_lock": next(
            ({"task": str(ref), **_claim_json(state, lease)} for ref, lease in state.lock_queue()), None
        ),
        "paused": [
            {"reason": str(each), "until": each.until and each.until.isoformat()} for each in _pauses(state, names)
        ],
        "spent_today": state.spent_today().model_dump(),
    }


def _component_json(project: Project, state: State, name: str) -> dict[str, Any]:
    known = vars(project.components[name]) if name in project.components.names else {}
    settings = {key: known.get(key) for key in ("path", "shared", "depends_on", "setup", "lint", "test")}
    return {
        "name": name,
        **settings,
        "status": state.of(name).agent_state.status,
        "counts": _counts(state, name),
    }


def _counts(state: State, name: str) -> dict[Status, int]:
    counts = Counter(task.status for task in state.of(name).tasks.values())
    return {status: counts[status] for status in Status}


def _stuck(state: State, names: list[str]) -> list[tuple[TaskRef, Task]]:
    return [(ref, task) for ref, task in state.tasks() if ref.component in names and task.needs_person]


def _running(state: State, names: list[str]) -> list[tuple[TaskRef, Lease]]:
    return [(ref, lease) for ref, lease in state.claims() if ref.component in names and ref in state]
