"""`nightcrew records`"""

import posixpath
from pathlib import Path

import click

from nightcrew.cli import options
from nightcrew.cli.styles import Styled
from nightcrew.cli.terminal import Terminal
from nightcrew.flows.project import Access
from nightcrew.flows.steer.commits import Record, records
from nightcrew.model.state import State
from nightcrew.model.task import TaskRef
from nightcrew.model.text import listed, moment


@click.command("records")
@options.task("This task's commits and files.")
@click.option("--file", "file", type=click.Path(), metavar="PATH", help="The tasks that changed this file or folder.")
@click.option(
    "--format", "form", type=click.Choice(["brief", "detail"], False), default="brief", help="[default: brief]"
)
@options.local
@options.json
@click.pass_obj
def command(terminal: Terminal, task: str | None, file: str | None, form: str, local: bool) -> None:
    """Go from a task to its commits and files, and back.

    \b
    Example:
      nightcrew records --file web/lib/search.dart --format detail
    """
    project = options.project(terminal, Access(local=local))
    state = project.sync.view()
    wanted, folders = state.find(task) if task else None, _spellings(project.root, file or ".")
    found = [
        (ref, record)
        for ref, record in records(project, state, terminal.warn)
        if wanted in (None, ref) and (not file or any(f"{each.path}/".startswith(folders) for each in record.files))
    ]
    if terminal.wants_json:
        rows = [{"component": ref.component, "task": ref.id, **record.model_dump(mode="json")} for ref, record in found]
        terminal.json({"records": rows})
        return
    for ref, record in found:
        _show(terminal, state, ref, record, detail=form == "detail")
    if not found:
        terminal.say("No records. A `Task: ID` trailer or `nightcrew git --task ID` links a commit.")


def _spellings(root: Path, file: str) -> tuple[str, ...]:
    """From the current folder, and from the root."""
    here = Path(file).resolve()
    paths = [posixpath.normpath(file), *([here.relative_to(root).as_posix()] if here.is_relative_to(root) else [])]
    return ("",) if paths[-1] == "." else tuple(f"{path}/" for path in paths)


def _show(terminal: Terminal, state: State, ref: TaskRef, record: Record, *, detail: bool) -> None:
    terminal.line(Styled(str(ref), "bold"), "  ", Styled(record.commit[:8], "yellow"), "  ", record.subject)
    if not detail:
        terminal.line("  ", Styled(listed((each.path for each in record.files), 6), "dim"))
        return
    facts = (moment(record.time), record.author, record.branch, state[ref].title if ref in state else "")
    terminal.line("  ", Styled(", ".join(filter(None, facts)), "dim"))
    terminal.table([[f"+{each.lines_added:,}", f"-{each.lines_deleted:,}", each.path] for each in record.files], "  ")
