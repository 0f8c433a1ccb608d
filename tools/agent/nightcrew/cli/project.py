"""This module defines `nightcrew project` and its subcommands."""

from pathlib import Path

import click

from nightcrew.cli import arguments, options, picker
from nightcrew.cli.styles import Part, Styled
from nightcrew.cli.terminal import Terminal
from nightcrew.config.workspace import read_registry
from nightcrew.errors import NeedsPerson
from nightcrew.flows.setup import workspace

_name_argument = click.argument("text", metavar="[NAME]", required=False, shell_complete=arguments.complete_project)
_name_option = click.option("--name", metavar="NAME", help="The same as the argument.")


@click.group("project")
def command() -> None:
    """Register repositories, and switch between them.

    A command uses the repository that it stands in, else the current project. --project overrides both.

    \b
    Example:
      nightcrew project create my-app
    """


@command.command()
@_name_argument
@_name_option
@click.option("--global", "apart", is_flag=True, help="Make a new repository, even inside another.")
@options.json
@click.pass_obj
def create(terminal: Terminal, text: str | None, name: str | None, apart: bool) -> None:
    """Add a project, and make it the current one.

    Inside a git repository, the project is that repository. Elsewhere, nightcrew makes one in your data folder.

    \b
    Example:
      nightcrew project create my-app --global
    """
    created = workspace.create(_required_name(terminal, text, name), terminal.environ, apart=apart)
    verb = "Created" if created.made else "Registered"
    _report(terminal, created.name, created.path, f"{verb} {created.name}, now the current project, at {created.path}")
    _warn_if_elsewhere(terminal, created.name, created.path)


@command.command("list")
@options.json
@click.pass_obj
def list_(terminal: Terminal) -> None:
    """List the projects.

    \b
    Example:
      nightcrew project list
    """
    registry = read_registry()
    projects = [(name, Path(path)) for name, path in sorted(registry.projects.items())]
    if terminal.wants_json:
        rows = [_as_json(name, path, is_current=name == registry.current) for name, path in projects]
        terminal.json({"projects": rows})
    elif projects:
        terminal.table([_row(name, path, is_current=name == registry.current) for name, path in projects], cut=False)
    else:
        terminal.say("No projects. `nightcrew project create NAME` makes one.")


def _as_json(name: str, path: Path, *, is_current: bool) -> dict[str, object]:
    return {"name": name, "path": path, "current": is_current, "exists": path.is_dir()}


def _row(name: str, path: Path, *, is_current: bool) -> list[Part]:
    star = "*" if is_current else ""
    folder = str(path) if path.is_dir() else f"{path} (gone)"
    return [star, Styled(name, "bold"), folder]


@command.command()
@_name_argument
@_name_option
@options.json
@click.pass_obj
def switch(terminal: Terminal, text: str | None, name: str | None) -> None:
    """Make a project the current one. With no name, pick it from a list.

    \b
    Example:
      nightcrew project switch my-app
    """
    wanted = arguments.one_name(text, name, "project")
    if not wanted:
        registry = read_registry()
        choices = {registered: registered for registered in registry.projects}
        wanted = picker.pick_name(terminal, "project", choices, registry.current)
    current, path = workspace.switch(wanted)
    _report(terminal, current, path, f"The current project is {current}, at {path}")
    _warn_if_elsewhere(terminal, current, path)


@command.command()
@_name_argument
@_name_option
@options.json
@click.pass_obj
def delete(terminal: Terminal, text: str | None, name: str | None) -> None:
    """Unregister a project. No file is removed.

    \b
    Example:
      nightcrew project delete my-app
    """
    deleted, path = workspace.delete(_required_name(terminal, text, name))
    _report(terminal, deleted, path, f"Unregistered {deleted}. Its files are still at {path}")


def _required_name(terminal: Terminal, argument: str | None, option: str | None) -> str:
    """Return the project's name from the command line, or else ask for it."""
    name = arguments.one_name(argument, option, "project")
    if name:
        return name
    if not terminal.is_interactive:
        raise NeedsPerson("Name the project, as in `nightcrew project create my-app`.")
    return str(click.prompt("The project's name"))


def _report(terminal: Terminal, name: str, path: Path, sentence: str) -> None:
    if terminal.wants_json:
        terminal.json({"name": name, "path": path})
    else:
        terminal.say(sentence)


def _warn_if_elsewhere(terminal: Terminal, name: str, path: Path) -> None:
    """Warn if the person stands in another repository, which beats the current project."""
    here = workspace.repository_here(terminal.environ)
    if here and here.root != path:
        terminal.warn(f"Here, commands still use {here.root}. Leave it, or give them --project {name}.")
