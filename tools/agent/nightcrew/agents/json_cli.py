"""This module holds what is common to the CLIs that print one JSON event a line."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from http import HTTPStatus
from pathlib import Path
from typing import Any, ClassVar

from nightcrew.agents import programs
from nightcrew.agents.adapter import Event, Invocation
from nightcrew.config.agent_selector import AgentSpec
from nightcrew.errors import Busy, NeedsPerson, NightcrewError, QuotaSpent
from nightcrew.model.text import one_line

Json = dict[str, Any]

# These patterns sort the error messages of all the CLIs and their services.
_QUOTA = re.compile(
    r"(usage|weekly|monthly|hour|session|spend(ing)?) (limit|cap)|hit your .{0,20}limit|out of (extra )?(usage|credits)"
    r"|quota exceeded|insufficient.(quota|balance|credits)|exceeded your current quota|credit balance|exhausted your",
    re.I,
)
# A quota with one of these in its message is only a rate limit.
_BRIEFLY = re.compile(r"per.?minute|retry in [\d.]+m?s\b", re.I)
_KEY = re.compile(r"api.key|not logged in|unauthori[sz]ed|unauthenticated|authenticat|/login|sign in again", re.I)
_MODEL = re.compile(r"model.{0,80}(not.?found|does not exist|not supported)|unknown model|entity was not found", re.I)
_BUSY = re.compile(
    r"rate.limit|too many requests|overloaded|high demand|at capacity|unavailable|timed? ?out|fetch failed"
    r"|connection (error|refused|reset)|(unable to|cannot) connect|stream disconnected|ECONN|ENOTFOUND|EAI_AGAIN",
    re.I,
)
# This captures the HTTP status in `status 429`, `"code": 429` or `Error (429)`.
_HTTP_STATUS = re.compile(r'(?:status|code|error)"?:? ?\(?([45]\d\d)\b', re.I)
_NO_STATUS = 0

_LONGEST_QUOTE = 600
_END_OF_COMPLAINTS = 500
_HIGHEST_COST = 10**9
# The first of these arguments that a tool call has says what it is about.
_TELLING_ARGUMENTS = ("command", "file_path", "filePath", "path", "pattern")


class JsonCli(ABC):
    """This is the base of such adapters. A subclass sets the attributes below, and adds `invocation` and `read`."""

    title: ClassVar[str]
    """Messages call the CLI by this name."""
    program: ClassVar[str]
    package: ClassVar[str]
    """This npm package installs the program."""
    keys: tuple[str, ...]
    """Any of these variables may hold its key. Messages suggest the first."""
    settings: ClassVar[tuple[str, ...]]
    """These other variables reach it too. A `*` stands for any ending."""
    login: ClassVar[str]
    """This command signs in with a subscription."""
    may_be_silent = False

    def __init__(self, agent_spec: AgentSpec, root: Path, environ: Mapping[str, str]) -> None:
        self.agent_spec = agent_spec
        self._root = root
        self.environ = environ

    @property
    def variables(self) -> tuple[str, ...]:
        """These variables hold the CLI's key and settings."""
        return (*self.keys, *self.settings)

    @property
    def has_key(self) -> bool:
        """This is true if a key is set. Without one, the CLI relies on a login."""
        return any(self.environ.get(key) for key in self.keys)

    @property
    def options(self) -> list[str]:
        """The options name the model, and add the config's `args`. With "auto", the CLI chooses the model."""
        if self.agent_spec.model == "auto":
            return list(self.agent_spec.args)
        return ["--model", self.agent_spec.model, *self.agent_spec.args]

    def executable(self) -> list[str]:
        """Return the config's `command`, or else the installed program."""
        if self.agent_spec.command:
            return programs.configured(self.agent_spec.command, self._root, self.environ)
        command = programs.installed([self.program], [".local/bin"], self.environ)
        if not command:
            raise NeedsPerson(f"{self.title} is not installed. Install it with: npm install -g {self.package}")
        return command

    def probe(self, scratch: Path) -> Invocation | None:
        """Return None, since not every CLI can try its key at no cost."""
        return None

    def events(self, line: str) -> list[Event]:
        """Hand a line to `read` if it is a JSON object, and pass over any other."""
        try:
            event = json.loads(line)
        except (ValueError, RecursionError):
            return []
        return self.read(event) if isinstance(event, dict) else []

    @abstractmethod
    def read(self, event: Json) -> list[Event]:
        """Translate one of the CLI's JSON events."""

    def adapt(self, complaints: str) -> bool:
        """Return False, since there is only one way to start these CLIs."""
        return False

    def fault(self, exit_code: int | None, complaints: str, *, worked: bool) -> NightcrewError | None:
        """Return why the CLI refused to start, if it did."""
        # Once it has worked, its stderr may quote the agent's tools.
        if worked or not exit_code or not complaints.strip():
            return None
        message = one_line(complaints.strip()[-_END_OF_COMPLAINTS:], _END_OF_COMPLAINTS)
        known_fault = self.classify(message)
        return known_fault or NeedsPerson(f"{self.title} refused to start. Correct what it names: {message}")

    def classify(self, message: str, status: object = None) -> NightcrewError | None:
        """Return the fault behind an error in the CLI's own words. `status` is its HTTP status, if the CLI gave one.

        Return None for an error that may be the task's, such as a prompt that is too long.
        """
        code = status if isinstance(status, int) else _status_in(message)
        quote = f"It said: {one_line(message, _LONGEST_QUOTE)}"
        if _is_spent_quota(code, message):
            return QuotaSpent(f"{self.title}'s quota is spent. Try again later. {quote}")
        if _is_busy(code, message):
            return Busy(f"{self.title} is busy or cannot be reached. Try again later. {quote}")
        if _is_refused_model(code, message):
            return NeedsPerson(f"{self.title} refused the model {self.agent_spec.model}. Correct `model`. {quote}")
        if _is_refused_key(code, message):
            advice = f"Set a valid {self.keys[0]}, or run `{self.login}`."
            return NeedsPerson(f"{self.title} has no key, or its key was refused. {advice} {quote}")
        return None


def _status_in(message: str) -> int:
    named = _HTTP_STATUS.search(message)
    return int(named[1]) if named else _NO_STATUS


def _is_spent_quota(code: int, message: str) -> bool:
    if code == HTTPStatus.PAYMENT_REQUIRED:
        return True
    return bool(_QUOTA.search(message)) and not _BRIEFLY.search(message)


def _is_busy(code: int, message: str) -> bool:
    if code in (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS) or code >= HTTPStatus.INTERNAL_SERVER_ERROR:
        return True
    # The words decide only where the status says nothing more exact.
    return code in (_NO_STATUS, HTTPStatus.BAD_REQUEST) and bool(_BUSY.search(message) or _QUOTA.search(message))


def _is_refused_model(code: int, message: str) -> bool:
    return code == HTTPStatus.NOT_FOUND or (code != HTTPStatus.UNAUTHORIZED and bool(_MODEL.search(message)))


def _is_refused_key(code: int, message: str) -> bool:
    return code in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN) or bool(_KEY.search(message))


def sum_counts(counts: object, *names: str) -> int:
    """Add up these fields of a JSON object, passing over whatever is missing or is no count."""
    if not isinstance(counts, dict):
        return 0
    values = (counts.get(name) for name in names)
    return sum(value for value in values if isinstance(value, int) and value > 0)


def dollars(value: object) -> float:
    """Return a JSON value as a cost, or 0 if it cannot be one."""
    return value if isinstance(value, int | float) and 0 < value < _HIGHEST_COST else 0


def describe_call(tool: object, arguments: object) -> str:
    """Describe a tool call for a person, as the tool's name and its most telling argument."""
    if not isinstance(arguments, dict):
        arguments = {}
    argument = next((arguments[name] for name in _TELLING_ARGUMENTS if name in arguments), "")
    return f"{tool} {argument}".strip()
