"""The adapter for each value of `cli`."""

from collections.abc import Callable, Mapping
from pathlib import Path

from nightcrew.agents.adapter import Adapter
from nightcrew.agents.command import Command
from nightcrew.agents.cursor import Cursor
from nightcrew.config.settings import AgentSettings

ADAPTERS: dict[str, Callable[[AgentSettings, Path, Mapping[str, str]], Adapter]] = {
    "cursor": Cursor,
    "command": Command,
}
