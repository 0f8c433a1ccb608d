"""What the supervisor needs from an agent CLI: a command line, and its output as common events."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from nightcrew.errors import NightcrewError


@dataclass(frozen=True)
class Request:
    prompt: str
    workspace: Path
    scratch: Path
    """A private folder outside the workspace."""
    isolated: bool = False
    """It runs in nightcrew's sandbox, or on a CI runner."""
    cost_left: float = 0
    """Of today's cap, if there is one."""


@dataclass(frozen=True)
class Invocation:
    argv: list[str]
    stdin: str
    env: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Said:
    text: str


@dataclass(frozen=True)
class ToolStarted:
    call: str
    action: str


@dataclass(frozen=True)
class ToolEnded:
    call: str


@dataclass(frozen=True)
class Used:
    tokens: int
    cost: float = 0
    part: str = ""
    """A later report on the same part replaces this one."""
    whole: bool = False
    """It replaces all earlier reports."""


@dataclass(frozen=True)
class Complained:
    """An error in the CLI's own words, which are never the model's or a tool's."""

    text: str


@dataclass(frozen=True)
class Failed:
    """It counts unless the CLI goes on to work."""

    fault: NightcrewError | None
    """None for a failure that may be the task's."""
    said: str = ""
    final: bool = False
    """The CLI is retrying in vain."""


@dataclass(frozen=True)
class Reconnecting:
    """The CLI is reconnecting. It can do so for ever, so this is no sign of life."""


@dataclass(frozen=True)
class Finished:
    ok: bool


Event = Said | ToolStarted | ToolEnded | Used | Complained | Failed | Reconnecting | Finished


class Adapter(Protocol):
    @property
    def variables(self) -> tuple[str, ...]:
        """The CLI's key and settings, which reach it and no gate."""

    @property
    def keys(self) -> tuple[str, ...]:
        """The variables that never reach a gate, even through `pass_env`."""

    @property
    def may_be_silent(self) -> bool:
        """Whether it can work without a word. From other CLIs, silence means a fault."""

    def executable(self) -> list[str]:
        """Raises `NeedsPerson` if the CLI is not installed."""

    def invocation(self, request: Request) -> Invocation: ...

    def probe(self, scratch: Path) -> Invocation | None:
        """A command that tries the key and spends nothing, if the CLI has one."""

    def events(self, line: str) -> list[Event]: ...

    def fault(self, exit_code: int | None, complaints: str, *, worked: bool) -> NightcrewError | None:
        """For a run that did not finish well, and reported no fault: the cause, if it was not the task's."""

    def adapt(self, complaints: str) -> bool:
        """Change how the CLI is started, if that is what it complained of. Returns whether to start it again."""
