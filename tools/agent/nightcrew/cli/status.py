"""`nightcrew status`"""

from collections import Counter
from typing import Any

import click

from nightcrew.cli import board, options
from nightcrew.cli.terminal import Part, Styled, Terminal
from nightcrew.errors import Paused
from nightcrew.flows.project import Access, Project
from nightcrew.model import pause
from nightcrew.model.lease import Lease
from nightcrew.model.state import State
from nightcrew.model.task import Status, Task, TaskRef
from nightcrew.model.text import counted, span
from nightcrew.system.machine import known_dead

_BAR = 12


@click.command("status")
@click.argument("component", required=False)
@options.local
@options.json
@click.pass_obj
def command(terminal: Terminal, component: str | None, local: bool) -> None:
    """Show what needs you, what is running and what is left.

    Reads the last fetched tip, and needs no network. `git fetch` brings it up to date.

    \b
    Example:
      nightcrew status --json
    """
    project = options.project(terminal, Access(local=local))
    state = project.sync.view()
    names = project.components.select(component) if component else [*{*project.components.names, *state.components}]
    (_show_json if terminal.wants_json else _show)(terminal, project, state, sorted(names))


def _show(terminal: Terminal, project: Project, state: State, names: list[str]) -> None:
    if stuck := _stuck(state, names):
        terminal.say(Styled("Needs you", "bold"))
        for ref, task in stuck:
            board.explain(terminal, ref, task)
    for paused in _pauses(state, names):
        terminal.say(Styled("Paused: ", "bold"), str(paused))
    if running := _running(state, names):
        terminal.say(Styled("Running", "bold"))
        terminal.table([[str(ref), _held(state, ref, lease), state[ref].title] for ref, lease in running], "  ")
    terminal.say(Styled(f"Components on {project.store.branch}", "bold"))
    terminal.table([_progress(project, state, name) for name in names], "  ")
    if (spent := state.spent_today()).agent_runs:
        cost = f", ${spent.cost:.2f}" if spent.cost else ""
        cap = project.settings.limits.max_agent_runs_per_day
        runs = counted(spent.agent_runs, "agent run") + (f" of {cap:,}" if cap else "")
        terminal.say(f"Today: {runs}, {counted(spent.tokens, 'token')}{cost}")
    if not any(state.of(name).tasks for name in names):
        terminal.say("Next: list what you want done in a tasks.md, and run `nightcrew plan`.")


def _progress(project: Project, state: State, name: str) -> list[Part]:
    counts = _counts(state, name)
    done, total = counts[Status.COMPLETED], sum(counts.values()) - counts[Status.SKIPPED]
    filled = _BAR * done // total if total else 0
    words = ", ".join(f"{count:,} {status}" for status, count in counts.items() if count) or "no tasks"
    if name not in project.components.names:
        words += " (no longer a component, so no run takes them)"
    return [Styled(name, "bold"), Styled("█" * filled + "░" * (_BAR - filled), "green"), words]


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
    return [*filter(None, (pause.by_quota(state), *(pause.by_person(state, name) for name in names)))]


def _show_json(terminal: Terminal, project: Project, state: State, names: list[str]) -> None:
    terminal.json(
        {
            "branch": project.store.branch,
            "components": [_component_json(project, state, name) for name in names],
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
    )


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
