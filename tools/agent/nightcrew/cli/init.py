"""This module defines `nightcrew init`."""

from dataclasses import asdict
from pathlib import Path

import click
from pydantic import ValidationError

from nightcrew.cli import board, options
from nightcrew.cli.styles import Styled
from nightcrew.cli.terminal import Terminal
from nightcrew.config.agent_selector import AgentSelector
from nightcrew.config.settings import CLIS
from nightcrew.errors import NeedsPerson
from nightcrew.flows.setup import init_record, workspace
from nightcrew.flows.setup.init import Initialised, find_forge, init
from nightcrew.flows.setup.init_record import Choices, InitRecord
from nightcrew.flows.setup.workflows import secret_keys
from nightcrew.model import layout, reading
from nightcrew.model.text import counted
from nightcrew.system.git.repository import Repository

_AGENTS = [name for name in CLIS if name != "command"]
_FORGES = {"github": "GitHub", "forgejo": "Forgejo", "gitea": "Gitea", "": "none recognised"}


@click.command("init")
@click.option("--agent", type=click.Choice(_AGENTS, case_sensitive=False), help="The agent CLI.  [default: cursor]")
@click.option(
    "--forge", type=click.Choice(["github", "forgejo", "gitea"], case_sensitive=False), help="If it is not found."
)
@click.option("--runs-on", metavar="LABEL", help="The runner's label.  [default: ubuntu-latest]")
@click.option("--image", metavar="IMAGE", help="A container image for the jobs.")
@click.option("--schedule/--no-schedule", default=None, help="Plan weekly, and develop every two hours.")
@click.option("--runners", type=int, metavar="N", help="Develop on N runners at once. Sets max_runners.")
@click.option("--source", metavar="GIT_URL", help="Have the workflows install nightcrew from here. No copy is made.")
@click.option("--force", is_flag=True, help="Overwrite edited files. The config keeps its values.")
@click.option("--yes", "-y", is_flag=True, help="Ask nothing.")
@options.json
@click.pass_obj
def command(terminal: Terminal, /, force: bool, yes: bool, **flags: object) -> None:
    """Set a repository up.

    Finds the components and the forge. Writes a config, the two prompts, three workflows, and a copy of
    nightcrew in tools/agent. Run it again after a change to the components or an upgrade: it remembers its
    options, and keeps the files that you edited. Outside a repository it sets up your workspace.

    \b
    Example:
      nightcrew init --runs-on docker --image node:22-bookworm --schedule
    """
    repository = workspace.repository_here(terminal.environ)
    if not repository:
        _show_workspace(terminal, workspace.set_up_workspace())
        return
    given = {name: value for name, value in flags.items() if value is not None}
    values = InitRecord.read(repository.root).choices.model_dump() | given
    if not values["forge"]:
        values["forge"] = find_forge(repository, terminal.environ)
    first_time = not (repository.root / init_record.PATH).exists()
    if first_time and not yes and terminal.is_interactive:
        values |= _ask(values, given, has_config=(repository.root / layout.CONFIG).exists())
    choices = _validated(values)
    result = init(repository, choices, force=force, typed=given.keys())
    for warning in result.warnings:
        terminal.warn(warning)
    if terminal.wants_json:
        terminal.json(_as_json(result, choices))
        return
    _show(terminal, result, choices)
    if first_time or "agent" in given:
        _show_next_steps(terminal, result, repository)


def _show_workspace(terminal: Terminal, defaults: Path) -> None:
    if terminal.wants_json:
        terminal.json({"workspace": defaults.parent})
    else:
        terminal.say(f"This is no git repository, so only your workspace was set up. Its defaults are in {defaults}")
        terminal.say("Next: `nightcrew project create NAME`, or `nightcrew init` in a repository.")


def _ask(values: dict[str, object], given: dict[str, object], *, has_config: bool) -> dict[str, object]:
    """Ask for the choices that matter here and that no option gave, and return the answers."""
    answers: dict[str, object] = {}
    if "agent" not in given and not has_config:
        answers["agent"] = click.prompt("Which agent?", "cursor", type=click.Choice(_AGENTS, case_sensitive=False))
    if values["forge"] in ("forgejo", "gitea") and "runs_on" not in given:
        answers["runs_on"] = click.prompt("Which label does your runner have?", default=values["runs_on"])
    if values["forge"] and "schedule" not in given:
        answers["schedule"] = click.confirm("Plan and develop on a schedule, as well as on request?")
    return answers


def _validated(values: dict[str, object]) -> Choices:
    """Return the values as choices, or name the first option that is wrong."""
    try:
        return Choices.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        option = "--" + str(first["loc"][0]).replace("_", "-")
        # The value is left out, since it may hold a token.
        raise NeedsPerson(f"{option} cannot be used: {reading.expectation(first)}.") from None


def _as_json(result: Initialised, choices: Choices) -> dict[str, object]:
    components = [
        {"name": component.name, "path": component.path, "test": component.test} for component in result.components
    ]
    return {
        "components": components,
        "forge": choices.forge or None,
        "workflows": result.folder,
        **asdict(result.changes),
    }


def _show(terminal: Terminal, result: Initialised, choices: Choices) -> None:
    terminal.say(Styled("Components", "bold"))
    rows = [[component.name, component.path, component.test or "no test command"] for component in result.components]
    terminal.table(rows, "  ")
    terminal.say(Styled("Forge: ", "bold"), f"{_FORGES[choices.forge]}, with workflows in {result.folder}")
    changes = result.changes
    _show_files(terminal, "Wrote", changes.written)
    _show_files(terminal, "Removed", changes.removed)
    if changes.kept:
        board.listing(terminal, Styled("Kept, since you edited them", "bold"), changes.kept)
        terminal.say(Styled("To have one written again, delete it. --force overwrites them all.", "dim"))
    elif not changes.written:
        terminal.say("Everything is up to date.")


def _show_files(terminal: Terminal, heading: str, names: list[str]) -> None:
    """List the files, with one line for all those of the vendored copy."""
    vendored_folder = f"{layout.VENDORED}/"
    lines = [name for name in names if not name.startswith(vendored_folder)]
    vendored_count = len(names) - len(lines)
    if vendored_count:
        lines.append(f"{vendored_folder} ({counted(vendored_count, 'file')})")
    if lines:
        board.listing(terminal, Styled(heading, "bold"), lines)


def _show_next_steps(terminal: Terminal, result: Initialised, repository: Repository) -> None:
    steps = [f"Read {layout.CONFIG}, and list what you want in tasks.md.", "Commit and push."]
    keys = secret_keys(AgentSelector(result.settings).main, repository.root)
    if keys:
        steps.append(f"Set {keys[0]}: in your shell, and for CI as a secret of the repository.")
    steps.append("Run `nightcrew doctor`.")
    steps.append('Run `nightcrew plan && nightcrew run`, or start the workflow "AI Agent - Planning".')
    board.listing(terminal, Styled("Next", "bold"), [f"{number}. {step}" for number, step in enumerate(steps, 1)])
