"""What the CLIs that print one JSON event a line have in common."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

from nightcrew.agents import programs
from nightcrew.agents.adapter import Event, Invocation
from nightcrew.config.agent_selector import AgentSpec
from nightcrew.errors import Busy, NeedsPerson, NightcrewError, QuotaSpent
from nightcrew.model.text import one_line

Json = dict[str, Any]

_QUOTA = re.compile(
    r"(usage|weekly|monthly|hour|session|spend(ing)?) (limit|cap)|hit your .{0,20}limit|out of (extra )?(usage|credits)"
    r"|quota exceeded|insufficient.(quota|balance|credits)|exceeded your current quota|credit balance|exhausted your",
    re.I,
)
_BRIEFLY = re.compile(r"per.?minute|retry in [\d.]+m?s\b", re.I)
_KEY = re.compile(r"api.key|not logged in|unauthori[sz]ed|unauthenticated|authenticat|/login|sign in again", re.I)
_MODEL = re.compile(r"model.{0,80}(not.?found|does not exist|not supported)|unknown model|entity was not found", re.I)
_BUSY = re.compile(
    r"rate.limit|too many requests|overloaded|high demand|at capacity|unavailable|timed? ?out|fetch failed"
    r"|connection (error|refused|reset)|(unable to|cannot) connect|stream disconnected|ECONN|ENOTFOUND|EAI_AGAIN",
    re.I,
)


class JsonCli(ABC):
    title: ClassVar[str]
    program: ClassVar[str]
    package: ClassVar[str]
    """On npm."""
    keys: tuple[str, ...]
    settings: ClassVar[tuple[str, ...]]
    login: ClassVar[str]
    """The command that signs in with a subscription."""
    may_be_silent = False

    def __init__(self, choice: AgentSpec, root: Path, environ: Mapping[str, str]) -> None:
        self.choice, self._root, self.environ = choice, root, environ

    @property
    def variables(self) -> tuple[str, ...]:
        return (*self.keys, *self.settings)

    @property
    def has_key(self) -> bool:
        return any(map(self.environ.get, self.keys))

    @property
    def options(self) -> list[str]:
        """With "auto", the CLI's own default model is used."""
        return [*(("--model", self.choice.model) if self.choice.model != "auto" else ()), *self.choice.args]

    def executable(self) -> list[str]:
        if self.choice.command:
            return programs.configured(self.choice.command, self._root, self.environ)
        if found := programs.installed([self.program], [".local/bin"], self.environ):
            return found
        raise NeedsPerson(f"{self.title} is not installed. Install it with: npm install -g {self.package}")

    def probe(self, scratch: Path) -> Invocation | None:
        return None

    def events(self, line: str) -> list[Event]:
        try:
            event = json.loads(line)
        except (ValueError, RecursionError):
            return []
        return self.read(event) if isinstance(event, dict) else []

    @abstractmethod
    def read(self, event: Json) -> list[Event]: ...

    def adapt(self, complaints: str) -> bool:
        return False

    def fault(self, exit_code: int | None, complaints: str, *, worked: bool) -> NightcrewError | None:
        """Once it has worked, its stderr may quote the agent's tools."""
        if worked or not exit_code or not complaints.strip():
            return None
        said = one_line(complaints.strip()[-500:], 500)
        return self.classify(said) or NeedsPerson(f"{self.title} refused to start. Correct what it names: {said}")

    def classify(self, message: str, status: object = None) -> NightcrewError | None:
        """An error in the CLI's own words. None for one that may be the task's, such as a prompt that is too long."""
        named = re.search(r'(?:status|code|error)"?:? ?\(?([45]\d\d)\b', message, re.I)
        code, said = status if isinstance(status, int) else int(named[1]) if named else 0, one_line(message, 600)
        if code == 402 or (_QUOTA.search(message) and not _BRIEFLY.search(message)):
            return QuotaSpent(f"{self.title}'s quota is spent. Try again later. It said: {said}")
        if (
            code in (408, 429)
            or code >= 500
            or (code in (0, 400) and (_BUSY.search(message) or _QUOTA.search(message)))
        ):
            return Busy(f"{self.title} is busy or cannot be reached. Try again later. It said: {said}")
        if code == 404 or (code != 401 and _MODEL.search(message)):
            return NeedsPerson(f"{self.title} refused the model {self.choice.model}. Correct `model`. It said: {said}")
        if code in (401, 403) or _KEY.search(message):
            advice = f"Set a valid {self.keys[0]}, or run `{self.login}`."
            return NeedsPerson(f"{self.title} has no key, or its key was refused. {advice} It said: {said}")
        return None


def total(counts: object, *names: str) -> int:
    return sum(n for name in names if isinstance(counts, dict) and isinstance(n := counts.get(name), int) and n > 0)


def dollars(value: object) -> float:
    return value if isinstance(value, int | float) and 0 < value < 10**9 else 0


def action(tool: object, arguments: object) -> str:
    given = arguments if isinstance(arguments, dict) else {}
    subject = next((given[key] for key in ("command", "file_path", "filePath", "path", "pattern") if key in given), "")
    return f"{tool} {subject}".strip()
