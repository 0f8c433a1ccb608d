"""`nightcrew logs`"""

import heapq

import click

from nightcrew.cli import options
from nightcrew.cli.styles import Part, Styled
from nightcrew.cli.terminal import Terminal
from nightcrew.flows.project import Access
from nightcrew.model.event import Event
from nightcrew.model.task import read_status
from nightcrew.model.text import one_line
from nightcrew.store import history


@click.command("logs")
@click.option("--action", metavar="NAME", help="Such as status_change, task_create or attempt.")
@click.option("--operator", metavar="NAME", help="A person, or the bot.")
@options.task("Only this task's.")
@options.component
@click.option("--limit", type=click.IntRange(0), default=50, metavar="N", help="0 is all.  [default: 50]")
@options.local
@options.json
@click.pass_obj
def command(
    terminal: Terminal,
    action: str | None,
    operator: str | None,
    task: str | None,
    component: str | None,
    limit: int,
    local: bool,
) -> None:
    """Show who did what and when, newest first.

    \b
    Example:
      nightcrew logs --action status_change --task web-3 --limit 20
    """
    project = options.project(terminal, Access(local=local))
    ref = project.sync.view().find(task) if task else None
    names = [ref.component] if ref else project.components.select(component) if component else []
    action = action and str(read_status(action))
    events = history.events(project.store, project.store.last_known_tip(), names, terminal.warn)
    matching = (
        (event.time, place, name, event)
        for place, (name, event) in enumerate(events)
        if action in (None, event.action) and (not ref or event.task == ref.id)
        if not operator or event.operator.casefold() == operator.casefold()
    )
    newest = heapq.nlargest(limit, matching) if limit else sorted(matching, reverse=True)
    if terminal.wants_json:
        blank: dict[str, object] = {"task": "", "old_status": None, "new_status": None, "details": {}}
        terminal.json({"logs": [{"component": n, **blank, **event.model_dump(mode="json")} for *_, n, event in newest]})
    elif newest:
        terminal.table([_row(name, event) for *_, name, event in newest], cut=False)
    else:
        terminal.say("No events" + (" match." if action or operator or task else " yet."))


def _row(component: str, event: Event) -> list[Part]:
    move = " → ".join(filter(None, (event.old_status, event.new_status)))
    simple = ((key, value) for key, value in event.details.items() if value and not isinstance(value, list | dict))
    details = (
        key.replace("_", " ") + ("" if value is True else f": {one_line(str(value), 60)}") for key, value in simple
    )
    when = Styled(f"{event.time.astimezone():%Y-%m-%d %H:%M}", "dim")
    return [when, event.operator, event.action, event.task or component, ", ".join(filter(None, (move, *details)))]
