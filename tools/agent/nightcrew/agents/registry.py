"""The adapter for each value of `cli`."""

from collections.abc import Callable, Mapping
from pathlib import Path

from nightcrew.agents.adapter import Adapter
from nightcrew.agents.claude import Claude
from nightcrew.agents.codex import Codex
from nightcrew.agents.command import Command
from nightcrew.agents.cursor import Cursor
from nightcrew.agents.gemini import Gemini
from nightcrew.agents.opencode import Opencode
from nightcrew.config.roster import Choice

ADAPTERS: dict[str, Callable[[Choice, Path, Mapping[str, str]], Adapter]] = {
    "cursor": Cursor,
    "claude": Claude,
    "codex": Codex,
    "gemini": Gemini,
    "opencode": Opencode,
    "command": Command,
}
