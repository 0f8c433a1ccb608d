"""`nightcrew import`"""

from pathlib import Path

import click

from nightcrew.cli import board, options
from nightcrew.cli.styles import Styled
from nightcrew.cli.terminal import Terminal
from nightcrew.flows.project import Access
from nightcrew.flows.steer.importing import import_tasks
from nightcrew.model.text import counted

_LISTED = 20


@click.command("import")
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@options.component
@click.option("--dry-run", is_flag=True, help="Show what would be added, and change nothing.")
@options.local
@options.json
@click.pass_obj
def command(terminal: Terminal, path: Path, component: str | None, dry_run: bool, local: bool) -> None:
    """Take over another tool's tasks.

    PATH is a file or a tool's folder: LRA 2.0 or 5, feature_list.json, Ralph's prd.json, Task Master, Beads,
    spec-kit, Kiro, Harness's goal.yaml, or a Markdown checklist. Importing again adds nothing, and
    `nightcrew rollback` undoes it.

    \b
    Example:
      nightcrew import .taskmaster/tasks/tasks.json --component web --dry-run
    """
    project = options.project(terminal, Access(local=local, online=not dry_run))
    done = import_tasks(project, path, component, dry_run=dry_run)
    figures = done.figures
    if terminal.wants_json:
        changes = {"added": [board.as_json(*each) for each in done.added], "already_there": list(map(str, done.known))}
        terminal.json(
            {"format": done.source.format, **figures, **changes, "not_carried": done.notes, "dry_run": dry_run}
        )
        return
    edges = f"{figures['dependencies']:,} dependenc{'y' if figures['dependencies'] == 1 else 'ies'}"
    terminal.say(
        f"Read as {done.source.format}: {counted(figures['tasks'], 'task')}, {figures['done']:,} done, {edges}."
    )
    known = f" ({len(done.known):,} had been imported already)" if done.known else ""
    terminal.say(Styled(f"{'Would add' if dry_run else 'Added'} {counted(len(done.added), 'task')}", "bold"), known)
    shown = done.added if dry_run else done.added[:_LISTED]
    board.show(terminal, shown, "  ")
    if len(shown) < len(done.added):
        terminal.say(f"  and {len(done.added) - len(shown):,} more: see `nightcrew task list`")
    if done.notes:
        terminal.say(Styled("Not carried over", "bold"), *(f"\n  {note}" for note in done.notes))
