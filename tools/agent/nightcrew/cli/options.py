"""What many commands share: their common options, and the way to the project."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import click

from nightcrew.cli import arguments
from nightcrew.cli.terminal import Terminal
from nightcrew.config.load import Key
from nightcrew.config.workspace import read_registry
from nightcrew.errors import NeedsPerson
from nightcrew.flows.project import Access, Project, open_project
from nightcrew.model.task import Status, read_status

F = TypeVar("F", bound=Callable[..., Any])

_SETTINGS: dict[str, Key] = {
    "model": ("agent", "model"),
    "max_iterations": ("limits", "max_iterations"),
    "max_retries": ("limits", "max_retries"),
}


def _note_json(context: click.Context, _: click.Parameter, value: bool) -> None:
    context.obj.wants_json = value


json = click.option(
    "--json",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_note_json,
    help="Print one JSON object.",
)


def use_project(terminal: Terminal, name: str) -> None:
    registry = read_registry()
    terminal.environ = {**terminal.environ, "PROJECT_ROOT": str(registry.folder(registry.named(name)))}


def _note_project(context: click.Context, _: click.Parameter, name: str | None) -> None:
    if name:
        use_project(context.obj, name)


def local(command: F) -> F:
    """The options that say where the state is."""
    command = click.option("--local", is_flag=True, help="Use the local branch. Nothing is fetched or pushed.")(command)
    how: dict[str, Any] = {"expose_value": False, "callback": _note_project, "shell_complete": arguments.projects}
    return click.option("--project", metavar="NAME", help="A registered project.", **how)(command)


def task(about: str, *, required: bool = False) -> Callable[[F], F]:
    return click.option(
        "--task", "--feature", metavar="ID", required=required, shell_complete=arguments.tasks, help=about
    )


def goal(about: str) -> Callable[[F], F]:
    return click.option("--goal", metavar="GOAL", shell_complete=arguments.goals, help=about)


def status_named(text: str) -> Status:
    if not text.strip() or (word := read_status(text)) not in set(Status):
        raise NeedsPerson(f"There is no status {text}. The statuses are: {', '.join(Status)}.")
    return Status(word)


chain = click.option("--chain", is_flag=True, help="In CI: start the workflows that come next.")
component = click.option(
    "--component", "-c", metavar="NAME", shell_complete=arguments.components, help="The component, by name or folder."
)


def agent(command: F) -> F:
    command = click.option("--max-retries", metavar="N", help="Attempts for one task or plan.")(command)
    return click.option("--model", metavar="ID", help="The agent's model.")(command)


def project(
    terminal: Terminal,
    access: Access,
    flags: Mapping[str, object] | None = None,
    environ: Mapping[str, str] | None = None,
) -> Project:
    """`flags` are the options that stand for settings."""
    settings = {_SETTINGS[name]: value for name, value in (flags or {}).items()}
    opened = open_project(environ or terminal.environ, access, settings, terminal.warn)
    terminal.secrets = opened.secrets
    return opened
