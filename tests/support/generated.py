"""The files that are made from the code. Run this to write them."""

import json
import os
import subprocess
import sys
from functools import cache
from pathlib import Path

import click

from nightcrew.cli.main import nightcrew
from nightcrew.config.components import load_components
from nightcrew.config.load import load_settings
from nightcrew.flows.setup.contents import BESIDE_THE_PACKAGE
from nightcrew.flows.setup.init_record import Choices
from nightcrew.flows.setup.workflows import NAMES, Workflows
from nightcrew.system.git.repository import Repository

ROOT = Path(__file__).resolve().parents[2]


COMMANDS_INTRO = """\
# Commands

This page is generated from `--help`. Results go to stdout, and logs to stderr. With `--json`, a command prints one
object, which is `{"error": ..., "exit_code": ...}` if it could not start its work. A signal gives the exit code 128
plus its number, and a bug in nightcrew gives 70. Without an installed `nightcrew`, type
`python tools/agent/nightcrew` in its place.
"""


def help_pages(command, name, parent=None):
    """Yield the help of a command, and then that of its subcommands."""
    context = click.Context(command, parent, name, terminal_width=100, **command.context_settings)
    yield f"\n## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
    # The subcommands of `feature` are those of `task` again.
    if isinstance(command, click.Group) and name != "feature":
        for subcommand in command.list_commands(context):
            yield from help_pages(command.get_command(context, subcommand), subcommand, context)


def packaged_copies():
    """Yield copies of the files that `init` vendors beside the package, since a wheel holds only the package."""
    for name in BESIDE_THE_PACKAGE:
        original = ROOT / name if name == "LICENSE" else ROOT / "tools/agent" / name
        yield f"tools/agent/nightcrew/templates/vendored/{name}.txt", original.read_text("utf-8")


def own_workflows():
    settings = load_settings(ROOT, {}, {})
    components = load_components(Repository.around(ROOT, os.environ), settings)
    for forge in ("github", "forgejo"):
        workflows = Workflows(ROOT, settings, components, Choices(forge=forge))
        for name in NAMES:
            yield f".{forge}/workflows/{name}", workflows.render(name)
    yield ".forgejo/workflows/ci.yml", (ROOT / ".github/workflows/ci.yml").read_text("utf-8")


def schemas():
    printed = subprocess.check_output([sys.executable, "-P", Path(__file__).with_name("schemas.py")])
    for name, schema in json.loads(printed).items():
        yield f"docs/schemas/{name}.schema.json", json.dumps(schema, indent=2) + "\n"


@cache
def generated():
    """Return the text of each generated file by its path."""
    commands = {"docs/commands.md": COMMANDS_INTRO + "".join(help_pages(nightcrew, "nightcrew"))}
    return dict(schemas()) | commands | dict(packaged_copies()) | dict(own_workflows())


if __name__ == "__main__":
    for path, text in generated().items():
        (ROOT / path).parent.mkdir(parents=True, exist_ok=True)
        (ROOT / path).write_text(text, "utf-8")
