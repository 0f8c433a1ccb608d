"""How a run ends: what landed, what did not and why, and what to do next."""

from pathlib import Path
from typing import Any

from nightcrew.cli import board
from nightcrew.cli.styles import Part, Styled
from nightcrew.cli.terminal import Terminal
from nightcrew.flows.report.outcome import Outcome, Summary, Waiting
from nightcrew.model.task import TaskRef
from nightcrew.model.text import counted, span

_LISTED = 15


def show(terminal: Terminal, summary: Summary, started: list[str], logs: Path | None) -> None:
    landed = [outcome for outcome in summary.outcomes if outcome.landed]
    others = [outcome for outcome in summary.outcomes if not outcome.landed]
    if summary.stop:
        terminal.error(str(summary.stop), "stopped")
    if terminal.wants_json:
        terminal.json(
            {
                "landed": list(map(_outcome_json, landed)),
                "not_landed": list(map(_outcome_json, others)),
                "waiting": list(map(_waiting_json, summary.waiting)),
                "started": started,
                "stopped": str(summary.stop) if summary.stop else None,
                "logs": logs,
                "exit_code": summary.exit_code,
            }
        )
        return
    terminal.say(Styled(f"Landed: {counted(len(landed), 'task') if landed else 'nothing'}", "bold"))
    terminal.table([_landed_row(outcome, brief=terminal.is_narrow) for outcome in landed], "  ")
    for outcome in landed:
        for caveat in outcome.task.evidence.caveats if outcome.task.evidence else ():
            terminal.say(Styled(f"  {outcome.ref}, {caveat}", "yellow"))
    if others:
        terminal.say(Styled(f"Did not land: {counted(len(others), 'task')}", "bold"))
    for outcome in others:
        board.explain(terminal, outcome.ref, outcome.task, ("logs", outcome.logs))
    _show_waiting(terminal, summary.waiting)
    if started:
        terminal.say(f"Started: {', '.join(started)}")
    terminal.say(f"Next: {_advice(summary)}")
    if logs:
        terminal.say(Styled(f"Logs: {logs}", "dim"))


def show_preview(terminal: Terminal, taken: list[Waiting], left: list[Waiting], unplanned: TaskRef | None) -> None:
    if terminal.wants_json:
        tasks = [board.as_json(each.ref, each.task) for each in taken]
        terminal.json(
            {"tasks": tasks, "waiting": list(map(_waiting_json, left)), "plans_first": unplanned and unplanned.id}
        )
        return
    if unplanned:
        terminal.say(f"A run would first plan {unplanned.id}, which has no tasks.")
    what = f"{counted(len(taken), 'task')}, in this order" if taken else "nothing"
    terminal.say(Styled(f"A run would take {what}", "bold"))
    board.show(terminal, ((each.ref, each.task) for each in taken), "  ")
    _show_waiting(terminal, left)


def _landed_row(outcome: Outcome, *, brief: bool) -> list[Part]:
    task = outcome.task
    tokens = f", {counted(outcome.tokens, 'token')}" if outcome.tokens else ""
    cost = counted(task.attempts, "attempt") + ("" if brief else f", {span(outcome.seconds)}{tokens}")
    commit, grade = (task.evidence.commit[:8], task.evidence.grade) if task.evidence else ("", "")
    return [
        Styled(str(outcome.ref), "green"),
        commit,
        Styled(grade, "bold" if grade == "proven" else ""),
        Styled(cost, "dim"),
        task.title,
    ]


def _show_waiting(terminal: Terminal, waiting: list[Waiting]) -> None:
    if not waiting:
        return
    terminal.say(Styled(f"Not taken: {counted(len(waiting), 'task')}", "bold"))
    rows: list[list[Part]] = [
        [str(each.ref), board.status_of(each.task), each.obstacle or "ready"] for each in waiting[:_LISTED]
    ]
    terminal.table(rows, "  ")
    if len(waiting) > _LISTED:
        terminal.say(f"  and {len(waiting) - _LISTED:,} more: see `nightcrew task list`")


def _advice(summary: Summary) -> str:
    tasks = [*(each.task for each in summary.outcomes), *(each.task for each in summary.waiting)]
    if summary.stop:
        return {2: "mend what stopped the run, and run again.", 3: "run again later."}.get(
            summary.stop.exit_code, "run again to carry on."
        )
    if any(outcome.stalled for outcome in summary.outcomes):
        return (
            'mend the red gate, yourself or with `nightcrew task create --repair "..."`, and run again. '
            "The kept work is then judged with no agent."
        )
    if any(not each.obstacle for each in summary.waiting):
        reached = f"the run reached {summary.limit}, so " if summary.limit else ""
        return f"{reached}run again for the tasks that are ready."
    if any(task.needs_person for task in tasks):
        return "`nightcrew status` shows what needs you."
    if summary.waiting:
        return "run again when what these tasks wait for is done."
    return "no task is left. `nightcrew plan` or `nightcrew task create` makes more."


def _outcome_json(outcome: Outcome) -> dict[str, Any]:
    figures = {"seconds": round(outcome.seconds, 1), "tokens": outcome.tokens, "logs": outcome.logs}
    return board.as_json(outcome.ref, outcome.task) | figures


def _waiting_json(waiting: Waiting) -> dict[str, Any]:
    return board.as_json(waiting.ref, waiting.task) | {"obstacle": waiting.obstacle}
