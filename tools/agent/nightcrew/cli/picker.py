"""Choosing from a list, on a terminal."""

import os
import shutil
from collections.abc import Mapping
from typing import TypeVar

import click

from nightcrew.cli.terminal import Terminal
from nightcrew.errors import NeedsPerson

T = TypeVar("T")


def pick(terminal: Terminal, question: str, choices: Mapping[T, str], default: T | None = None) -> T | None:
    """None for q or Escape. Ctrl-C interrupts the command."""
    # Slow to import. And a terminal that does not say where its cursor is would be waited for, and warned of.
    os.environ["PROMPT_TOOLKIT_NO_CPR"] = "1"
    import questionary
    from prompt_toolkit.key_binding import KeyBindings, merge_key_bindings

    width, keys = shutil.get_terminal_size().columns - 4, list(choices)
    rows = [questionary.Choice(terminal.fitted(text, width), number) for number, text in enumerate(choices.values())]
    hint, start = "(arrows, Enter; q to leave)", rows[keys.index(default)] if default in keys else None
    plain = questionary.Style([("selected", "noreverse"), ("highlighted", "bold")])
    asked = questionary.select(question, rows, start, qmark="", style=plain, instruction=hint, erase_when_done=True)
    application, leaving = asked.application, KeyBindings()
    for key in ("q", "escape"):
        leaving.add(key, eager=True)(lambda event: event.app.exit(result=None))
    application.key_bindings = merge_key_bindings([application.key_bindings or KeyBindings(), leaving])
    number: int | None = asked.unsafe_ask()
    return None if number is None else keys[number]


def pick_name(terminal: Terminal, what: str, choices: Mapping[str, str], current: str) -> str:
    """For a switch command with no name."""
    if not choices:
        raise NeedsPerson(f"There is no {what} to switch to. `nightcrew {what} create` makes one.")
    if not terminal.is_interactive:
        raise NeedsPerson(f"Name the {what}: {', '.join(choices)}.")
    if (chosen := pick(terminal, f"Which {what}?", choices, current)) is None:
        raise click.Abort
    return chosen
