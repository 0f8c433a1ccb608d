"""`nightcrew plan`"""

from collections.abc import Mapping
from typing import Any

import click

from nightcrew.cli import arguments, board, options
from nightcrew.cli.styles import Styled
from nightcrew.cli.terminal import Terminal
from nightcrew.cli.watching import watching
from nightcrew.flows.chain import after_planning
from nightcrew.flows.plan.flow import Planned, PlanSummary, plan
from nightcrew.flows.project import Access, Project
from nightcrew.flows.runtime.context import RunContext
from nightcrew.model.issue import LABEL
from nightcrew.model.text import counted, one_line

_IF_NEW = "If it is a new wish, use `nightcrew task create`."


@click.command("plan")
@arguments.component
@click.option("--force", is_flag=True, help="Start the planner even if no input has changed.")
@options.agent
@options.chain
@options.local
@options.json
@click.pass_obj
def command(
    terminal: Terminal, /, component: str | None, force: bool, chain: bool, local: bool, **flags: object
) -> int:
    """Turn the backlog into tasks.

    An agent reads the tasks.md and workflow_state.md of COMPONENT, or of each component, and the open issues
    labelled ai-agent. What is ticked or already planned gives nothing new, and when no input has changed, no
    agent starts.

    \b
    Example:
      nightcrew plan web
    """
    project = options.project(terminal, Access(local=local, online=True, as_bot=True), flags)
    return plan_and_report(terminal, project, project.components.select(component), force=force, chain=chain)


def plan_and_report(
    terminal: Terminal, project: Project, names: list[str], *, force: bool = False, chain: bool = False
) -> int:
    with watching(terminal) as observer:
        run = RunContext(project, observer)
        summary = plan(run, names, force=force)
        started = after_planning(run, names, stopped=summary.stop is not None) if chain else []
        if summary.exit_code in (1, 2):
            run.notifier.command_needs_person("plan", str(summary.stop or "A plan stayed invalid."), summary.exit_code)
    return report(terminal, run, summary, started)


def report(
    terminal: Terminal, run: RunContext, summary: PlanSummary, started: list[str], more: Mapping[str, Any] | None = None
) -> int:
    """`more` joins the JSON."""
    project, names = run.project, [planned.component for planned in summary.plans]
    logs = run.logs if run.logs.exists() else None
    if summary.stop:
        terminal.error(str(summary.stop), "stopped")
    if terminal.wants_json:
        terminal.json(
            {
                **(more or {}),
                "plans": list(map(_as_json, summary.plans)),
                "repairs": [board.as_json(*each) for each in summary.repairs],
                "reopened": [board.as_json(*each) for each in summary.reopened],
                "passed_over": [{"number": issue.number, "title": issue.title} for issue in summary.passed_over],
                "started": started,
                "stopped": str(summary.stop) if summary.stop else None,
                "logs": logs,
                "exit_code": summary.exit_code,
            }
        )
        return summary.exit_code
    for planned in summary.plans:
        _report(terminal, project, planned)
    if summary.repairs:
        terminal.say(Styled("Repair tasks for what is red", "bold"))
        board.show(terminal, summary.repairs, "  ")
    if summary.reopened:
        terminal.say(Styled("Reopened after a conflict", "bold"))
        board.show(terminal, summary.reopened, "  ")
    if summary.passed_over:
        terminal.say(Styled(f"Maintainers' issues passed over for lack of the label {LABEL}", "bold"))
        terminal.table([[f"#{issue.number}", issue.title] for issue in summary.passed_over], "  ")
    if started:
        terminal.say(f"Started: {', '.join(started)}")
    elif summary.repairs or summary.reopened or any(planned.merged.added for planned in summary.plans):
        terminal.say("Next: `nightcrew run", f" {names[0]}" if len(names) == 1 and not more else "", "` does them.")
    if logs:
        terminal.say(Styled(f"Logs: {logs}", "dim"))
    return summary.exit_code


def _report(terminal: Terminal, project: Project, planned: Planned) -> None:
    name, merged = Styled(f"{planned.component}: ", "bold"), planned.merged
    match planned.result:
        case "no_backlog":
            path = f"{project.components[planned.component].prefix}tasks.md"
            terminal.say(name, f"there is no backlog. List what you want done in {path}, and plan again.")
        case "unchanged":
            terminal.say(name, "nothing has changed since the last plan, so no agent started (--force starts one).")
            for item in planned.unplanned:
                terminal.say(Styled("  no task for: ", "dim"), one_line(item.text, 400))
        case "invalid":
            terminal.say(name, f"the plan stayed invalid, and no task was changed.\n{planned.errors}")
            terminal.say("Next: make the backlog clearer, or plan again with another --model.")
        case "planned":
            terminal.say(name, counted(len(merged.added), "new task"))
            board.show(terminal, ((ref, planned.state[ref]) for ref in merged.added), "  ")
            notes = [
                *(("reworded", f"{ref}: {planned.state[ref].title}") for ref in merged.reworded),
                *(("dropped", f"{ref}: {planned.state[ref].title}") for ref in merged.dropped),
                *(("skipped", f"{title} ({why})") for title, why in merged.skipped),
                *(("no task for", item.text) for item in planned.unplanned),
                *(
                    ("taken as a rewording", f'"{item.text}" was "{item.reworded_from}". {_IF_NEW}')
                    for item in planned.items
                    if item.reworded_from and not item.ticked
                ),
            ]
            for label, text in notes:
                terminal.say(Styled(f"  {label}: ", "dim"), one_line(text, 400))


def _as_json(planned: Planned) -> dict[str, Any]:
    merged = planned.merged
    changes = {"added": merged.added, "reworded": merged.reworded, "dropped": merged.dropped}
    return {
        "component": planned.component,
        "result": planned.result,
        **{key: [board.as_json(ref, planned.state[ref]) for ref in refs] for key, refs in changes.items()},
        "skipped": [{"title": title, "reason": why} for title, why in merged.skipped],
        "unplanned_items": [item.text for item in planned.unplanned],
        "errors": [line.removeprefix("- ") for line in planned.errors.splitlines()],
    }
