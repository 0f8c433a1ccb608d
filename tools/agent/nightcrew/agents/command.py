"""Any program that reads a prompt on stdin."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from nightcrew.agents import programs
from nightcrew.agents.adapter import Event, Invocation, Request, Said, Used
from nightcrew.config.agent_selector import AgentSpec
from nightcrew.config.environment import AGENT_KEYS
from nightcrew.errors import NeedsPerson, NightcrewError, QuotaSpent
from nightcrew.model import layout
from nightcrew.model.spending import amount
from nightcrew.model.text import one_line


class Command:
    variables = ()
    keys = AGENT_KEYS
    may_be_silent = True

    def __init__(self, choice: AgentSpec, root: Path, environ: Mapping[str, str]) -> None:
        self._choice, self._root, self._environ = choice, root, environ

    def executable(self) -> list[str]:
        if not self._choice.command:
            raise NeedsPerson(f'{layout.CONFIG}: cli = "command" needs `command = ["program", ...]` under [agent].')
        return programs.configured(self._choice.command, self._root, self._environ)

    def invocation(self, request: Request) -> Invocation:
        return Invocation(
            [*self.executable(), *self._choice.args], request.prompt, {"NIGHTCREW_MODEL": self._choice.model}
        )

    def probe(self, scratch: Path) -> None:
        return None

    def events(self, line: str) -> list[Event]:
        with suppress(ValueError, RecursionError):
            event = json.loads(line) if line.startswith("{") and '"usage"' in line else {}
            if event.get("type") == "usage":
                tokens, cost = (amount(event.get(key)) for key in ("tokens", "cost"))
                return [Used(int(tokens), cost)]
        return [Said(line)]

    def fault(self, exit_code: int | None, complaints: str, *, worked: bool) -> NightcrewError | None:
        said = one_line(complaints[-400:], 400)
        if exit_code == os.EX_TEMPFAIL:
            return QuotaSpent(f"The agent program asks to be tried later. {said}")
        if exit_code in (os.EX_CONFIG, os.EX_NOPERM):
            return NeedsPerson(f"The agent program reports a problem with its key or settings. {said}")
        return None

    def adapt(self, complaints: str) -> bool:
        return False
