"""What many commands share: their common options, and the way to the project."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import click

from nightcrew.cli.terminal import Terminal
from nightcrew.config.load import Key
from nightcrew.flows.project import Access, Project, open_project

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
local = click.option("--local", is_flag=True, help="Use the local branch. Nothing is fetched or pushed.")
chain = click.option("--chain", is_flag=True, help="In CI: start the workflows that come next.")
component = click.option("--component", "-c", metavar="NAME", help="The component, by name or folder.")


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
