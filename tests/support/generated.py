"""The files that are made from the code. Run this to write them."""

import json
from functools import cache
from pathlib import Path

import click

from nightcrew.cli.main import nightcrew
from nightcrew.store.schemas import DOCUMENTS, schema

ROOT = Path(__file__).resolve().parents[2]


COMMANDS_INTRO = """\
# Commands

This page is generated from `--help`. Results go to stdout, and logs to stderr. With `--json`, a command prints one
object, which is `{"error": ..., "exit_code": ...}` if it could not start its work. A signal gives the exit code 128
plus its number, and a bug in nightcrew gives 70. Without an installed `nightcrew`, type
`python tools/agent/nightcrew` in its place.
"""


def help_pages(command, name, parent=None):
    context = click.Context(command, parent, name, terminal_width=100, **command.context_settings)
    yield f"\n## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
    for each in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from help_pages(command.get_command(context, each), each, context)


@cache
def generated():
    schemas = {f"docs/schemas/{name}.schema.json": json.dumps(schema(name), indent=2) + "\n" for name in DOCUMENTS}
    return schemas | {"docs/commands.md": COMMANDS_INTRO + "".join(help_pages(nightcrew, "nightcrew"))}


if __name__ == "__main__":
    for path, text in generated().items():
        (ROOT / path).parent.mkdir(parents=True, exist_ok=True)
        (ROOT / path).write_text(text, "utf-8")
