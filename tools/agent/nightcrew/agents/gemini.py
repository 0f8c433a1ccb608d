"""Gemini CLI, headless."""

from nightcrew.agents.adapter import Event, Failed, Finished, Invocation, Request, Said, ToolEnded, ToolStarted, Used
from nightcrew.agents.json_cli import Json, JsonCli, action, total
from nightcrew.errors import NightcrewError

# It exits with the HTTP status, modulo 256. 41 is its own code for no key.
_STATUSES = {status % 256: status for status in (401, 403, 404, 429, 500, 502, 503, 504)} | {41: 401}


class Gemini(JsonCli):
    title, program, package, login = "Gemini CLI", "gemini", "@google/gemini-cli", "gemini"
    keys = ("GEMINI_API_KEY", "GOOGLE_API_KEY")
    settings = (
        "GEMINI_*",
        "GOOGLE_GEMINI_*",
        "GOOGLE_GENAI_*",
        "GOOGLE_VERTEX_*",
        "GOOGLE_CLOUD_PROJECT",
        "GOOGLE_CLOUD_LOCATION",
    )

    def invocation(self, request: Request) -> Invocation:
        argv = [*self.executable(), "--output-format", "stream-json", "--approval-mode", "yolo", "--skip-trust"]
        return Invocation([*argv, *self.options], request.prompt)

    def read(self, event: Json) -> list[Event]:
        match event:
            case {"type": "message", "role": "assistant", "content": str(text)}:
                return [Said(text)]
            case {"type": "tool_use"}:
                return [ToolStarted(str(event.get("tool_id")), action(event.get("tool_name"), event.get("parameters")))]
            case {"type": "tool_result"}:
                return [ToolEnded(str(event.get("tool_id")))]
            case {"type": "result"}:
                used = Used(
                    total(event.get("stats"), "total_tokens")
                    or total(event.get("stats"), "input_tokens", "output_tokens")
                )
                if event.get("status") == "success":
                    return [used, Finished(True)]
                said = str(error.get("message")) if isinstance(error := event.get("error"), dict) else ""
                # The second line is the same advice for every 429.
                return [used, Failed(self.classify(said.partition("\nPlease wait")[0]), said=said), Finished(False)]
        return []

    def fault(self, exit_code: int | None, complaints: str, *, worked: bool) -> NightcrewError | None:
        if status := _STATUSES.get(exit_code or 0):
            return self.classify(complaints.strip().rpartition("\n")[2], status)
        return super().fault(exit_code, complaints, worked=worked)
