"""Arguments that name something in the project, each of which a shell can complete."""

from collections.abc import Callable, Iterable
from contextlib import suppress

import click
from click.shell_completion import CompletionItem

from nightcrew.cli.terminal import Terminal
from nightcrew.config.workspace import read_registry
from nightcrew.errors import NightcrewError
from nightcrew.flows.project import Access, Project, open_project
from nightcrew.model.text import one_line

Completer = Callable[[click.Context, click.Parameter, str], list[CompletionItem]]


def _completer(find: Callable[[Terminal], Iterable[tuple[str, str]]]) -> Completer:
    def complete(context: click.Context, _: click.Parameter, typed: str) -> list[CompletionItem]:
        with suppress(NightcrewError):
            found = (each for each in find(context.obj) if each[0].startswith(typed))
            return [CompletionItem(name, help=one_line(about, 60)) for name, about in found]
        return []

    return complete


def _project(terminal: Terminal) -> Project:
    return open_project(terminal.environ, Access(), {}, lambda _: None)


def _tasks(terminal: Terminal) -> list[tuple[str, str]]:
    tasks = list(_project(terminal).sync.view().tasks())
    unique = len({ref.id for ref, _ in tasks}) == len(tasks)
    return [(ref.id if unique else str(ref), task.title) for ref, task in tasks]


components = _completer(lambda terminal: ((each.name, each.path) for each in _project(terminal).components))
tasks = _completer(_tasks)
goals = _completer(lambda terminal: ((ref.id, goal.name) for ref, goal in _project(terminal).sync.view().goals()))
projects = _completer(lambda _: read_registry().projects.items())

component = click.argument("component", required=False, shell_complete=components)
task = click.argument("name", metavar="ID", shell_complete=tasks)
goal = click.argument("name", metavar="[GOAL]", required=False, shell_complete=goals)


def one_name(argument: str | None, option: str | None, what: str) -> str | None:
    """For a name that may be given either way."""
    if argument and option and argument != option:
        raise click.UsageError(f"The {what} is named twice. Give it once, in quotes.", click.get_current_context())
    return argument or option
