"""This module defines `nightcrew records`."""

import posixpath
from pathlib import Path

import click

from nightcrew.cli import options
from nightcrew.cli.styles import Styled
from nightcrew.cli.terminal import Terminal
from nightcrew.flows.project import Access
from nightcrew.flows.steer.commits import TaskCommit, records
from nightcrew.model.state import State
from nightcrew.model.task import TaskRef
from nightcrew.model.text import listed, moment

_MOST_FILES_IN_BRIEF = 6


@click.command("records")
@options.task("This task's commits and files.")
@click.option("--file", "file", type=click.Path(), metavar="PATH", help="The tasks that changed this file or folder.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["brief", "detail"], case_sensitive=False),
    default="brief",
    help="[default: brief]",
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
    wanted_task = state.find(task) if task else None
    found = list(records(project, state, terminal.warn))
    if wanted_task:
        found = [(ref, record) for ref, record in found if ref == wanted_task]
    if file:
        prefixes = _path_prefixes(project.root, file)
        found = [(ref, record) for ref, record in found if _touches(record, prefixes)]
    if terminal.wants_json:
        rows = [{"component": ref.component, "task": ref.id, **record.model_dump(mode="json")} for ref, record in found]
        terminal.json({"records": rows})
        return
    for ref, record in found:
        _show(terminal, state, ref, record, detail=form == "detail")
    if not found:
        terminal.say("No records. A `Task: ID` trailer or `nightcrew git --task ID` links a commit.")


def _path_prefixes(root: Path, file: str) -> tuple[str, ...]:
    """Return the paths that `file` may mean, as typed from the root or from the current folder, each with a slash."""
    paths = [posixpath.normpath(file)]
    absolute = Path(file).resolve()
    if absolute.is_relative_to(root):
        paths.append(absolute.relative_to(root).as_posix())
    if paths[-1] == ".":
        # The root holds every file.
        return ("",)
    return tuple(f"{path}/" for path in paths)


def _touches(record: TaskCommit, prefixes: tuple[str, ...]) -> bool:
    return any(f"{file.path}/".startswith(prefixes) for file in record.files)


def _show(terminal: Terminal, state: State, ref: TaskRef, record: TaskCommit, *, detail: bool) -> None:
    terminal.line(Styled(str(ref), "bold"), "  ", Styled(record.commit[:8], "yellow"), "  ", record.subject)
    if record.undone:
        terminal.line("  ", Styled(f"Undone: {record.undone}", "red"))
    if not detail:
        paths = [file.path for file in record.files]
        terminal.line("  ", Styled(listed(paths, _MOST_FILES_IN_BRIEF), "dim"))
        return
    title = state[ref].title if ref in state else ""
    facts = (moment(record.time), record.author, record.branch, title)
    terminal.line("  ", Styled(", ".join(filter(None, facts)), "dim"))
    terminal.table([[f"+{file.lines_added:,}", f"-{file.lines_deleted:,}", file.path] for file in record.files], "  ")
