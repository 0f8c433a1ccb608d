"""This module defines `nightcrew git`."""

import click

from nightcrew.cli import options
from nightcrew.cli.styles import Styled
from nightcrew.cli.terminal import Terminal
from nightcrew.flows.project import Access
from nightcrew.flows.steer.commits import link
from nightcrew.model.text import counted


@click.command("git")
@options.task("The task.", required=True)
@click.option("--commit", metavar="REV", help="The default is your latest commit of code.")
@options.local
@options.json
@click.pass_obj
def command(terminal: Terminal, task: str, commit: str | None, local: bool) -> None:
    """Link the current commit to a task.

    Warns if the branch's name does not follow `branch_pattern`. A commit with a `Task: ID` trailer needs no link.

    \b
    Example:
      nightcrew git --task web-3
    """
    project = options.project(terminal, Access(local=local, online=True))
    ref, record = link(project, task, commit, terminal.warn)
    if terminal.wants_json:
        terminal.json({"component": ref.component, "task": ref.id, **record.model_dump(mode="json")})
    else:
        files = counted(len(record.files), "file")
        terminal.say(f"Linked {record.commit[:8]} ({files}) to ", Styled(str(ref), "bold"), f": {record.subject}")
