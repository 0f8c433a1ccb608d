"""Claude Code in print mode."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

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
from nightcrew.agents.json_cli import Json, JsonCli, action, dollars, total
from nightcrew.errors import QuotaSpent

_TOKENS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_MODEL_TOKENS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")


class Claude(JsonCli):
    title, program, package, login = "Claude Code", "claude", "@anthropic-ai/claude-code", "claude auth login"
    keys = ("ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_AUTH_TOKEN")
    settings = ("ANTHROPIC_*", "CLAUDE_CODE_*", "CLAUDE_CONFIG_DIR", "DISABLE_AUTOUPDATER", "DISABLE_TELEMETRY")

    def invocation(self, request: Request) -> Invocation:
        # Unlike --dangerously-skip-permissions, these work as root.
        argv = [*self.executable(), "-p", "--output-format", "stream-json", "--verbose"]
        argv += ["--permission-mode", "acceptEdits", "--allowedTools", "Bash", *self.options]
        # It reports its cost only at the end.
        argv += ["--max-budget-usd", f"{max(request.cost_left, 0.0001):.4f}"] if request.cost_left else []
        return Invocation(argv, request.prompt)

    def probe(self, scratch: Path) -> Invocation | None:
        return None if self.has_key else Invocation([*self.executable(), "auth", "status", "--text"], "")

    def read(self, event: Json) -> list[Event]:
        match event:
            case {"type": "system", "subtype": "api_retry"}:
                fault = self.classify(str(event.get("error")), event.get("error_status"))
                # A login's first 401 may only mean that its token is being renewed.
                hopeless = event.get("error_status") == 401 and (self.has_key or event.get("attempt") != 1)
                return [Failed(fault, final=True)] if hopeless else [Reconnecting()]
            case {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": int(reset)}}:
                until = datetime.fromtimestamp(min(reset, 2**32), UTC)
                return [Failed(QuotaSpent(f"{self.title}'s quota is spent. Try again later.", until))]
            case {"type": "assistant", "message": {"content": [*blocks]} as message} if not event.get("error"):
                used = Used(total(message.get("usage"), *_TOKENS), part=str(message.get("id")))
                return [*filter(None, map(_block, blocks)), used]
            case {"type": "user", "message": {"content": [*blocks]}}:
                return [*filter(None, map(_block, blocks))]
            case {"type": "result"}:
                return self._result(event)
        return []

    def _result(self, event: Json) -> list[Event]:
        by_model = event["modelUsage"].values() if isinstance(event.get("modelUsage"), dict) else ()
        tokens = max(total(event.get("usage"), *_TOKENS), sum(total(each, *_MODEL_TOKENS) for each in by_model))
        used = Used(tokens, dollars(event.get("total_cost_usd")), whole=True)
        # An API error has the subtype "success" too.
        if not event.get("is_error") or str(event.get("subtype")).startswith("error_max"):
            return [used, Finished(True)]
        said = str(event.get("result") or event.get("errors") or "")
        return [used, Failed(self.classify(said, event.get("api_error_status")), said=said), Finished(False)]


def _block(block: Any) -> Event | None:
    match block:
        case {"type": "text", "text": str(text)}:
            return Said(text)
        case {"type": "tool_use"}:
            return ToolStarted(str(block.get("id")), action(block.get("name"), block.get("input")))
        case {"type": "tool_result"}:
            return ToolEnded(str(block.get("tool_use_id")))
    return None
