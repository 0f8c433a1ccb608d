"""The Cursor CLI in print mode. Built from Cursor's docs and public recordings."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from nightcrew.agents import programs
from nightcrew.agents.adapter import (
    Complained,
    Event,
    Finished,
    Invocation,
    Reconnecting,
    Request,
    Said,
    ToolEnded,
    ToolStarted,
    Used,
)
from nightcrew.config.agent_selector import AgentSpec
from nightcrew.errors import NeedsPerson, NightcrewError, QuotaSpent, TryLater
from nightcrew.model.text import one_line
from nightcrew.system.git.checkout import ANSWERS

INSTALL = "curl -fsS https://cursor.com/install | bash"
_TOKEN_FIELDS = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens")
_FAULTS: tuple[tuple[str, type[NightcrewError], str], ...] = (
    ("Authentication required", NeedsPerson, "Cursor has no key. Set CURSOR_API_KEY."),
    (
        r"API key is invalid|\[unauthenticated\]",
        NeedsPerson,
        "Cursor refused the key. Set a valid CURSOR_API_KEY.",
    ),
    (
        "Cannot use this model|Named models unavailable|is not included in your",
        NeedsPerson,
        "Cursor refused the model. Set CURSOR_MODEL to auto, or to an id from `cursor-agent models`.",
    ),
    (
        "Workspace Trust Required|Workspace directory does not exist|Invalid project config at"
        "|disabled by your (team|admin)|administrator has disabled|unknown option",
        NeedsPerson,
        "Cursor refused to start. Correct what it names.",
    ),
    (
        "hit your usage limit|usage limit reached|out of usage",
        QuotaSpent,
        "Cursor's quota is spent. Try again later.",
    ),
    (
        r"RetriableError|resource_exhausted|Failed to reach the Cursor API|\[(unavailable|deadline_exceeded)\]"
        "|ECONNRESET|ECONNREFUSED|ETIMEDOUT|ENOTFOUND|EAI_AGAIN",
        TryLater,
        "Cursor is busy or cannot be reached. Try again later.",
    ),
)


class Cursor:
    keys = ("CURSOR_API_KEY", "CURSOR_AUTH_TOKEN")
    variables = keys
    may_be_silent = False

    def __init__(self, choice: AgentSpec, root: Path, environ: Mapping[str, str]) -> None:
        self._choice, self._root, self._environ = choice, root, environ
        self._reads_stdin = True

    def executable(self) -> list[str]:
        if self._choice.command:
            return programs.configured(self._choice.command, self._root, self._environ)
        # Cursor's docs name two install folders, and a fresh shell has neither on PATH.
        if found := programs.installed(("cursor-agent", "agent"), (".local/bin", ".cursor/bin"), self._environ):
            return found
        raise NeedsPerson(f"The Cursor CLI (cursor-agent) is not installed. Install it with: {INSTALL}")

    def invocation(self, request: Request) -> Invocation:
        argv = [*self.executable(), "-p", "--output-format", "stream-json", "--force", "--trust"]
        argv += ["--model", self._choice.model, "--workspace", str(request.workspace), *self._choice.args]
        env = self._own_env(request.scratch)
        # Without this file Cursor uploads the repository for indexing.
        no_indexing = request.workspace / ".cursorindexingignore"
        if not no_indexing.exists() and not no_indexing.is_symlink():
            no_indexing.write_text("*\n")
        if self._reads_stdin:
            return Invocation(argv, request.prompt, env)
        (request.workspace / ANSWERS / "prompt.md").write_text(request.prompt, "utf-8", errors="replace")
        return Invocation([*argv, f"Read {ANSWERS}/prompt.md and do what it says."], "", env)

    def probe(self, scratch: Path) -> Invocation:
        # `status` ignores API keys, and exits 0 when logged out.
        return Invocation([*self.executable(), "models"], "", self._own_env(scratch))

    def _own_env(self, scratch: Path) -> dict[str, str]:
        # Cursor saves --model as the default, even when it refuses it.
        env = {"CURSOR_CONFIG_DIR": str(scratch)}
        return env | ({"AGENT_CLI_CREDENTIAL_STORE": "memory"} if self._environ.get("CURSOR_API_KEY") else {})

    def adapt(self, complaints: str) -> bool:
        """Some builds do not take the prompt from stdin."""
        again = self._reads_stdin and "No prompt provided for print mode" in complaints
        self._reads_stdin &= not again
        return again

    def events(self, line: str) -> list[Event]:
        try:
            event = json.loads(line)
        except (ValueError, RecursionError):
            # One build printed this error on stdout.
            return [Complained(line)] if re.match(r"(Error: )?Cannot use this model", line) else []
        match event:
            case {"type": "assistant", "message": {"content": [*parts]}}:
                return [Said("".join(str(part.get("text", "")) for part in parts if isinstance(part, dict)))]
            case {"type": "tool_call", "subtype": "started"}:
                return [ToolStarted(str(event.get("call_id")), _action(event.get("tool_call")))]
            case {"type": "tool_call", "subtype": "completed"}:
                return [ToolEnded(str(event.get("call_id")))]
            case {"type": "connection", "subtype": "reconnecting"} | {"type": "retry"}:
                return [Reconnecting()]
            case {"type": "result"}:
                return _result(event)
            case {"type": "error"}:
                return [Complained(str(event.get("error") or event.get("message") or ""))]
        return []

    def fault(self, exit_code: int | None, complaints: str, *, worked: bool) -> NightcrewError | None:
        for pattern, kind, advice in _FAULTS:
            for line in complaints.splitlines():
                if re.search(pattern, line, re.I):
                    return kind(f"{advice} It said: {one_line(line, 600)}")
        return None


def _result(event: dict[str, Any]) -> list[Event]:
    ok = event.get("subtype") == "success" and not event.get("is_error")
    usage = event["usage"] if isinstance(event.get("usage"), dict) else {}
    tokens = sum(count for name in _TOKEN_FIELDS if isinstance(count := usage.get(name), int))
    # `result` joins all of the model's messages, unless the run failed.
    text = str(event.get("result") or "") if ok else f"{event.get('error') or ''}\n{event.get('result') or ''}"
    return [Used(tokens), Said(text) if ok else Complained(text), Finished(ok)]


def _action(call: Any) -> str:
    for key, value in call.items() if isinstance(call, dict) else ():
        match key, value:
            case "function", {"name": str(name)}:
                return name
            case _, {"args": dict(args)} if key.endswith("ToolCall"):
                subject = next((args[k] for k in ("command", "path", "pattern", "globPattern") if k in args), "")
                return f"{key.removesuffix('ToolCall')} {subject}"
    return "tool"
