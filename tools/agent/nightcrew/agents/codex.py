"""`codex exec`"""

from pathlib import Path

from nightcrew.agents.adapter import (
    Event,
    Failed,
    Finished,
    Invocation,
    Reconnecting,
    Request,
    Said,
    ToolEnded,
    ToolStarted,
    Used,
)
from nightcrew.agents.json_cli import Json, JsonCli, total


class Codex(JsonCli):
    title, program, package, login = "Codex", "codex", "@openai/codex", "codex login"
    keys = ("CODEX_API_KEY", "OPENAI_API_KEY")
    settings = ("CODEX_HOME", "CODEX_CA_CERTIFICATE", "OPENAI_BASE_URL", "OPENAI_ORGANIZATION", "OPENAI_PROJECT")

    def invocation(self, request: Request) -> Invocation:
        # Its own sandbox needs user namespaces, which containers often lack. With none named, every edit fails.
        mode = "danger-full-access" if request.isolated else "workspace-write"
        named = any(
            each == "-s" or each.startswith(("--sandbox", "--dangerously-bypass-app")) for each in self.choice.args
        )
        sandbox = () if named else ("--sandbox", mode)
        return Invocation([*self.executable(), "exec", "--json", *sandbox, *self.options, "-"], request.prompt)

    def probe(self, scratch: Path) -> Invocation | None:
        return None if self.has_key else Invocation([*self.executable(), "login", "status"], "")

    def read(self, event: Json) -> list[Event]:
        match event:
            case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
                return [Said(text)]
            case {"type": "item.started", "item": {"id": call, "type": kind} as item} if kind != "todo_list":
                return [ToolStarted(str(call), str(item.get("command") or kind))]
            case {"type": "item.completed", "item": {"id": call}}:
                return [ToolEnded(str(call))]
            case {"type": "error", "message": str(message)}:
                # These occur in runs that succeed, too. A login's first 401 may only mean that it is being renewed.
                if "status 401" in message and (self.has_key or " 1/" not in message):
                    return [Failed(self.classify(message), final=True)]
                return (
                    [Reconnecting()]
                    if message.startswith("Reconnecting")
                    else [Failed(self.classify(message), said=message)]
                )
            case {"type": "turn.completed"}:
                # Cached and reasoning tokens are parts of these two.
                return [Used(total(event.get("usage"), "input_tokens", "output_tokens")), Finished(True)]
            case {"type": "turn.failed", "error": {"message": str(message)}}:
                return [Failed(self.classify(message), said=message), Finished(False)]
        return []
