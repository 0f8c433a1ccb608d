"""`opencode run`"""

import re
from collections.abc import Mapping
from pathlib import Path

from nightcrew.agents.adapter import Event, Failed, Invocation, Request, Said, ToolEnded, ToolStarted, Used
from nightcrew.agents.json_cli import Json, JsonCli, action, dollars, total
from nightcrew.config.agent_selector import AgentSpec
from nightcrew.errors import NeedsPerson, NightcrewError

_PROVIDER_KEYS = {"google": ("GOOGLE_GENERATIVE_AI_API_KEY", "GEMINI_API_KEY"), "auto": ()}


class Opencode(JsonCli):
    title, program, package, login = "opencode", "opencode", "opencode-ai", "opencode auth login"
    settings = ("OPENCODE_*",)

    def __init__(self, choice: AgentSpec, root: Path, environ: Mapping[str, str]) -> None:
        super().__init__(choice, root, environ)
        provider = choice.model.partition("/")[0]
        # It gets the key of its model's provider, and no other.
        own = _PROVIDER_KEYS.get(provider, (re.sub(r"\W", "_", provider).upper() + "_API_KEY",))
        self.keys = tuple(dict.fromkeys((*own, "OPENCODE_API_KEY")))

    def invocation(self, request: Request) -> Invocation:
        return Invocation([*self.executable(), "run", "--format", "json", "--auto", *self.options], request.prompt)

    def read(self, event: Json) -> list[Event]:
        """It has no final event, so it ends when it exits."""
        match event:
            case {"type": "step_start"}:
                # The model has begun to answer. A tool call is named only once it has ended, so the step counts as one.
                return [ToolStarted("step", "")]
            case {"type": "tool_use", "part": {"tool": tool, "state": dict(state)}}:
                return [ToolStarted("step", action(tool, state.get("input")))]
            case {"type": "text", "part": {"text": str(text)}}:
                return [Said(text)]
            case {"type": "step_finish", "part": {"tokens": dict(tokens)} as part}:
                count = total(tokens, "input", "output", "reasoning") + total(tokens.get("cache"), "read", "write")
                return [ToolEnded("step"), Used(count, dollars(part.get("cost")))]
            case {"type": "error", "error": {"name": name, "data": dict(data)}}:
                said = f"{name}: {data.get('message')}"
                return [
                    Failed(
                        self.classify(said, 401 if name == "ProviderAuthError" else data.get("statusCode")), said=said
                    )
                ]
        return []

    def fault(self, exit_code: int | None, complaints: str, *, worked: bool) -> NightcrewError | None:
        if "UnknownError" in complaints and not worked:
            advice = f"Set `model` to PROVIDER/MODEL from `opencode models`, and {self.keys[0]} or `{self.login}`."
            return NeedsPerson(f"opencode cannot use the model {self.choice.model}, or has no key for it. {advice}")
        return super().fault(exit_code, complaints, worked=worked)
