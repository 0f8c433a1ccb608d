"""`nightcrew stats`"""

from dataclasses import asdict
from typing import Any

import click

from nightcrew.cli import arguments, options
from nightcrew.cli.styles import Part, Styled
from nightcrew.cli.terminal import Terminal
from nightcrew.flows.project import Access
from nightcrew.model.spending import Spending, Totals
from nightcrew.model.state import State
from nightcrew.model.tally import Tally
from nightcrew.model.text import span
from nightcrew.store import history

_LISTED = 20


@click.command("stats")
@arguments.component
@options.local
@options.json
@click.pass_obj
def command(terminal: Terminal, component: str | None, local: bool) -> None:
    """Show counts, first-try rate, grades and spend.

    The first-try rate is of the tasks that runs took to an end.
    Tokens and cost are as the agent CLI reported them. Reads the last fetched tip.

    \b
    Example:
      nightcrew stats web --json
    """
    project = options.project(terminal, Access(local=local))
    names = project.components.select(component) if component not in (None, "all") else []
    state, spending = project.sync.view(), Spending()
    tally = Tally(state, names)
    for name, event in history.events(project.store, project.store.last_known_tip(), names, terminal.warn):
        spending.add(name, event)
        tally.add(name, event)
    if terminal.wants_json:
        by_task = [{"component": ref.component, "id": ref.id, **asdict(t)} for ref, t in spending.by_task.items()]
        by_day = [{"day": day, **asdict(totals)} for day, totals in sorted(spending.by_day.items())]
        by_agent = [
            {"cli": cli, "model": model, **asdict(totals), "first_try": tally.first_try((cli, model))}
            for (cli, model), totals in sorted(spending.by_agent.items())
        ]
        totals = {"spend": asdict(spending.total), "planning": asdict(spending.planning)}
        terminal.json(tally.figures | totals | {"by_task": by_task, "by_day": by_day, "by_agent": by_agent})
    else:
        _show_tally(terminal, tally.figures)
        _show_spending(terminal, state, spending, tally)


def _show_tally(terminal: Terminal, figures: dict[str, Any]) -> None:
    def listing(counts: dict[str, int]) -> str:
        return ", ".join(f"{count:,} {name.replace('by_hand', 'by hand')}" for name, count in counts.items() if count)

    rows = {
        "Tasks": f"{figures['tasks']:,}" + (f": {listing(figures['counts'])}" if figures["tasks"] else ""),
        "Priorities": listing(figures["priorities"]),
        "Categories": listing(figures["categories"]),
        "Grades": listing(figures["grades"]),
        "First try": _rate(figures["first_try"]),
    }
    terminal.table([[Styled(heading, "bold"), text] for heading, text in rows.items() if text], cut=False)
    terminal.say()


def _show_spending(terminal: Terminal, state: State, spending: Spending, tally: Tally) -> None:
    if not spending.total.agent_runs:
        terminal.say("No agent has run yet.")
        return
    days = [_row(day, totals) for day, totals in sorted(spending.by_day.items())[-_LISTED:]]
    terminal.table([_heading("By day (UTC)"), *days, _row("all days", spending.total)])
    agents = [
        _row(":".join(each), totals, _rate(tally.first_try(each))) for each, totals in sorted(spending.by_agent.items())
    ]
    terminal.say()
    terminal.table([_heading("By agent", "first try"), *agents])
    dearest = sorted(spending.by_task.items(), key=lambda each: (-each[1].cost, -each[1].tokens, -each[1].seconds))
    tasks = [_row(str(ref), totals, state[ref].title if ref in state else "") for ref, totals in dearest[:_LISTED]]
    planning = [_row("planning", spending.planning)] if spending.planning.agent_runs else []
    terminal.say()
    terminal.table([_heading("By task"), *tasks, *planning])
    if max(len(dearest), len(spending.by_day)) > _LISTED:
        terminal.say(Styled(f"These are the last {_LISTED} days and the dearest tasks. --json lists all.", "dim"))


def _rate(first: dict[str, Any]) -> str:
    return f"{first['rate']:.0%}: {first['landed']:,} of {first['of']:,}" if first["of"] else ""


def _heading(title: str, last: str = "") -> list[Part]:
    return [Styled(word, "bold") for word in (title, "agent runs", "tokens", "cost", "time", last)]


def _row(name: str, totals: Totals, title: str = "") -> list[Part]:
    cost = f"${totals.cost:,.2f}" if totals.cost else "-"
    return [name, f"{totals.agent_runs:,}", f"{totals.tokens:,}", cost, span(totals.seconds), title]
