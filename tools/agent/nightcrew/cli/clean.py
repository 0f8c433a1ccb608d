"""`nightcrew clean`"""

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
    clones, logs = counted(len(removed.clones), "clone"), counted(len(removed.logs), "run")
    branches = f"{len(removed.branches):,} kept branch{'es' * (len(removed.branches) != 1)}"
    terminal.say(f"{'Would remove' if dry_run else 'Removed'} {clones}, the logs of {logs}, and {branches}.")
    for name in (*(removed.clones + removed.logs if dry_run else ()), *removed.branches):
        terminal.say(f"  {name}")
