"""This module defines `nightcrew clean`."""

from dataclasses import asdict

import click

from nightcrew.cli import options
from nightcrew.cli.terminal import Terminal
from nightcrew.config.units import seconds
from nightcrew.flows.project import Access
from nightcrew.flows.setup.clean import clean
from nightcrew.model.text import counted


@click.command("clean")
@click.option("--older-than", default="7d", type=seconds, metavar="AGE", help="For logs.  [default: 7d]")
@click.option("--dry-run", is_flag=True, help="List what would go, and remove nothing.")
@options.local
@options.json
@click.pass_obj
def command(terminal: Terminal, older_than: float, dry_run: bool, local: bool) -> None:
    """Remove idle clones, old logs and spent branches.

    Those are the kept branches of completed tasks. All other kept work stays. It is safe beside a run.

    \b
    Example:
      nightcrew clean --older-than 0
    """
    project = options.project(terminal, Access(local=local, online=True))
    removed = clean(project, older_than, terminal.warn, dry_run=dry_run)
    if terminal.wants_json:
        terminal.json(asdict(removed) | {"dry_run": dry_run})
        return
    verb = "Would remove" if dry_run else "Removed"
    clones = counted(len(removed.clones), "clone")
    runs = counted(len(removed.logs), "run")
    branches = "1 kept branch" if len(removed.branches) == 1 else f"{len(removed.branches):,} kept branches"
    terminal.say(f"{verb} {clones}, the logs of {runs}, and {branches}.")
    if dry_run:
        for folder in removed.clones + removed.logs:
            terminal.say(f"  {folder}")
    for branch in removed.branches:
        terminal.say(f"  {branch}")
