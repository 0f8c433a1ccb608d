"""`nightcrew project`"""

from pathlib import Path

import click

from nightcrew.cli import arguments, options, picker
from nightcrew.cli.styles import Styled
from nightcrew.cli.terminal import Terminal
from nightcrew.config.workspace import read_registry
from nightcrew.errors import NeedsPerson
from nightcrew.flows.setup import workspace as projects

_name = click.argument("text", metavar="[NAME]", required=False, shell_complete=arguments.projects)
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
@_name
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
    created = projects.create(_given(terminal, text, name), terminal.environ, apart=apart)
    verb = "Created" if created.made else "Registered"
    _report(terminal, created.name, created.path, f"{verb} {created.name}, now the current project, at {created.path}")
    _note_where_commands_go(terminal, created.name, created.path)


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
    found = [(name, Path(path), name == registry.current) for name, path in sorted(registry.projects.items())]
    if terminal.wants_json:
        rows = [
            {"name": name, "path": path, "current": current, "exists": path.is_dir()} for name, path, current in found
        ]
        terminal.json({"projects": rows})
    elif found:
        terminal.table(
            [
                ["*" * now, Styled(name, "bold"), f"{path}{' (gone)' * (not path.is_dir())}"]
                for name, path, now in found
            ],
            cut=False,
        )
    else:
        terminal.say("No projects. `nightcrew project create NAME` makes one.")


@command.command()
@_name
@_name_option
@options.json
@click.pass_obj
def switch(terminal: Terminal, text: str | None, name: str | None) -> None:
    """Make a project the current one. With no name, pick it from a list.

    \b
    Example:
      nightcrew project switch my-app
    """
    if not (wanted := arguments.one_name(text, name, "project")):
        registry = read_registry()
        wanted = picker.pick_name(terminal, "project", {each: each for each in registry.projects}, registry.current)
    wanted, path = projects.switch(wanted)
    _report(terminal, wanted, path, f"The current project is {wanted}, at {path}")
    _note_where_commands_go(terminal, wanted, path)


@command.command()
@_name
@_name_option
@options.json
@click.pass_obj
def delete(terminal: Terminal, text: str | None, name: str | None) -> None:
    """Unregister a project. No file is removed.

    \b
    Example:
      nightcrew project delete my-app
    """
    forgotten, path = projects.delete(_given(terminal, text, name))
    _report(terminal, forgotten, path, f"Unregistered {forgotten}. Its files are still at {path}")


def _given(terminal: Terminal, text: str | None, name: str | None) -> str:
    if given := arguments.one_name(text, name, "project"):
        return given
    if not terminal.is_interactive:
        raise NeedsPerson("Name the project, as in `nightcrew project create my-app`.")
    return str(click.prompt("The project's name"))


def _report(terminal: Terminal, name: str, path: Path, sentence: str) -> None:
    if terminal.wants_json:
        terminal.json({"name": name, "path": path})
    else:
        terminal.say(sentence)


def _note_where_commands_go(terminal: Terminal, name: str, path: Path) -> None:
    if (here := projects.repository_here(terminal.environ)) and here.root != path:
        terminal.warn(f"Here, commands still use {here.root}. Leave it, or give them --project {name}.")
