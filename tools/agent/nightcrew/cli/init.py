"""`nightcrew init`"""

from dataclasses import asdict
from pathlib import Path

import click
from pydantic import ValidationError

from nightcrew.cli import options
from nightcrew.cli.styles import Part, Styled
from nightcrew.cli.terminal import Terminal
from nightcrew.config.agent_selector import AgentSelector
from nightcrew.config.settings import CLIS
from nightcrew.errors import NeedsPerson
from nightcrew.flows.setup import init_record as record
from nightcrew.flows.setup import workspace as projects
from nightcrew.flows.setup.init import Initialised, find_forge, init
from nightcrew.flows.setup.init_record import Choices, Record
from nightcrew.flows.setup.workflows import secret_keys
from nightcrew.model import layout, reading
from nightcrew.model.text import counted
from nightcrew.system.git.repository import Repository

_AGENTS = [name for name in CLIS if name != "command"]
_FORGES = {"github": "GitHub", "forgejo": "Forgejo", "gitea": "Gitea", "": "none recognised"}


@click.command("init")
@click.option("--agent", type=click.Choice(_AGENTS, False), help="The agent CLI.  [default: cursor]")
@click.option("--forge", type=click.Choice(["github", "forgejo", "gitea"], False), help="If it is not found.")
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
    if not (repository := projects.repository_here(terminal.environ)):
        _show_workspace(terminal, projects.set_up_workspace())
        return
    given = {name: value for name, value in flags.items() if value is not None}
    values = Record.read(repository.root).choices.model_dump() | given
    values["forge"] = values["forge"] or find_forge(repository, terminal.environ)
    first_time = not (repository.root / record.PATH).exists()
    if first_time and not yes and terminal.is_interactive:
        values |= _ask(values, given, has_config=(repository.root / layout.CONFIG).exists())
    choices = _checked(values)
    done = init(repository, choices, force=force, typed=given.keys())
    for warning in done.warnings:
        terminal.warn(warning)
    if terminal.wants_json:
        components = [{"name": each.name, "path": each.path, "test": each.test} for each in done.components]
        found = {"components": components, "forge": choices.forge or None, "workflows": done.folder}
        terminal.json(found | asdict(done.changes))
    else:
        _show(terminal, done, choices)
        if first_time or "agent" in given:
            _show_next_steps(terminal, done, repository)


def _show_workspace(terminal: Terminal, defaults: Path) -> None:
    if terminal.wants_json:
        terminal.json({"workspace": defaults.parent})
    else:
        terminal.say(f"This is no git repository, so only your workspace was set up. Its defaults are in {defaults}")
        terminal.say("Next: `nightcrew project create NAME`, or `nightcrew init` in a repository.")


def _ask(values: dict[str, object], given: dict[str, object], *, has_config: bool) -> dict[str, object]:
    answers: dict[str, object] = {}
    if "agent" not in given and not has_config:
        answers["agent"] = click.prompt("Which agent?", "cursor", type=click.Choice(_AGENTS, False))
    if values["forge"] in ("forgejo", "gitea") and "runs_on" not in given:
        answers["runs_on"] = click.prompt("Which label does your runner have?", default=values["runs_on"])
    if values["forge"] and "schedule" not in given:
        answers["schedule"] = click.confirm("Plan and develop on a schedule, as well as on request?")
    return answers


def _checked(values: dict[str, object]) -> Choices:
    try:
        return Choices.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        # The value is left out, since it may hold a token.
        why = reading.complaint(first).rpartition(", but ")[2]
        raise NeedsPerson(f"--{str(first['loc'][0]).replace('_', '-')} cannot be used: {why}") from None


def _show(terminal: Terminal, done: Initialised, choices: Choices) -> None:
    terminal.say(Styled("Components", "bold"))
    rows: list[list[Part]] = [[each.name, each.path, each.test or "no test command"] for each in done.components]
    terminal.table(rows, "  ")
    terminal.say(Styled("Forge: ", "bold"), f"{_FORGES[choices.forge]}, with workflows in {done.folder}")
    for heading, names in (("Wrote", done.changes.written), ("Removed", done.changes.removed)):
        vendored = sum(name.startswith(f"{layout.VENDORED}/") for name in names)
        lines = [name for name in names if not name.startswith(f"{layout.VENDORED}/")]
        lines += [f"{layout.VENDORED}/ ({counted(vendored, 'file')})"] if vendored else []
        if lines:
            terminal.say(Styled(heading, "bold"), *(f"\n  {line}" for line in lines))
    if done.changes.kept:
        terminal.say(Styled("Kept, since you edited them", "bold"), *(f"\n  {name}" for name in done.changes.kept))
        terminal.say(Styled("To have one written again, delete it. --force overwrites them all.", "dim"))
    elif not done.changes.written:
        terminal.say("Everything is up to date.")


def _show_next_steps(terminal: Terminal, done: Initialised, repository: Repository) -> None:
    keys = secret_keys(AgentSelector(done.settings).main, repository.root)
    steps = [
        f"Read {layout.CONFIG}, and list what you want in tasks.md.",
        "Commit and push.",
        *([f"Set {keys[0]}: in your shell, and for CI as a secret of the repository."] if keys else []),
        "Run `nightcrew doctor`.",
        'Run `nightcrew plan && nightcrew run`, or start the workflow "AI Agent - Planning".',
    ]
    terminal.say(Styled("Next", "bold"), *(f"\n  {number}. {step}" for number, step in enumerate(steps, 1)))
