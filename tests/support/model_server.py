"""A scripted model on loopback, speaking the streaming APIs that the four agent CLIs use."""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

_KEY_HEADERS = ("authorization", "x-api-key", "x-goog-api-key")


class Write(NamedTuple):
    path: str
    content: str


class Shell(NamedTuple):
    command: str


class ModelServer(ThreadingHTTPServer):
    """`script` turns a request's text into the tool calls of its conversation. After the last, the model is done."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = lambda text: []
        self.status = 200
        self.credentials = []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, request, client_address):
        # A CLI that is stopped hangs up in mid-answer.
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self._send(404, "application/json", "{}")

    def do_POST(self):
        text = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.server.credentials += [self.headers[name] for name in _KEY_HEADERS if self.headers.get(name)]
        status = self.server.status
        if status != 200:
            error = {"code": status, "type": "authentication_error", "message": "The scripted model says no"}
            self._send(status, "application/json", json.dumps({"error": error}))
            return
        for path, (api, result_marker) in _APIS.items():
            if path in self.path:
                self._take_next_step(text, api, result_marker)
                return
        self.do_GET()

    def _take_next_step(self, text, api, result_marker):
        request = json.loads(text)
        steps_done = json.dumps(request).count(result_marker)
        steps = self.server.script(text)[steps_done:] if request.get("tools") else []
        events = api(steps[0] if steps else None, f"call_{steps_done}")
        body = "".join(f"{_name_line(event)}data: {json.dumps(event)}\n\n" for event in events)
        if api is _chat:
            body += "data: [DONE]\n\n"
        self._send(200, "text/event-stream", body)

    def _send(self, status, kind, body):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())


def _name_line(event):
    return f"event: {event['type']}\n" if "type" in event else ""


def _tool(step, write, shell, path_key="file_path"):
    """Return the name and the arguments of the tool for a step, given what the CLI calls its two tools."""
    if isinstance(step, Write):
        return write, {path_key: step.path, "content": step.content}
    return shell, {"command": step.command, "description": "A step"}


def _messages(step, call):
    """Return the events of Anthropic's Messages API."""
    block = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": "Done."}
    if step:
        name, arguments = _tool(step, "Write", "Bash")
        block = {"type": "tool_use", "id": call, "name": name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
    usage = {"input_tokens": 100, "output_tokens": 10}
    message = {"id": f"msg_{call}", "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if step else "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]


def _responses(step, call):
    """Return the events of OpenAI's Responses API."""
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
    if isinstance(step, Write):
        patch = f"*** Begin Patch\n*** Add File: {step.path}\n+{step.content}\n*** End Patch"
        step = Shell(f"apply_patch <<'END'\n{patch}\nEND")
    if step:
        arguments = json.dumps({"cmd": step.command, "yield_time_ms": 30_000})
        item = {"type": "function_call", "call_id": call, "name": "exec_command", "arguments": arguments}
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    return [
        {"type": "response.created", "response": {"id": call}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": call, "usage": usage}},
    ]


def _generate(step, call):
    """Return the events of Gemini's API."""
    part = {"text": "Done."}
    if step:
        name, arguments = _tool(step, "write_file", "run_shell_command")
        part = {"functionCall": {"name": name, "args": arguments}}
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110}
    return [
        {
            "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
            "usageMetadata": usage,
        }
    ]


def _chat(step, call):
    """Return the events of OpenAI's Chat Completions API."""
    delta = {"role": "assistant", "content": "Done."}
    if step:
        name, arguments = _tool(step, "write", "bash", "filePath")
        function = {"name": name, "arguments": json.dumps(arguments)}
        delta = {
            "role": "assistant",
            "tool_calls": [{"index": 0, "id": call, "type": "function", "function": function}],
        }
    end = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if step else "stop"}
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    return [{"choices": [{"index": 0, "delta": delta}]}, {"choices": [end], "usage": usage}]


# By path: what answers, and what marks a tool's result in a request.
_APIS = {
    "/v1/messages": (_messages, '"type": "tool_result"'),
    "/v1/responses": (_responses, '"type": "function_call_output"'),
    ":streamGenerateContent": (_generate, '"functionResponse":'),
    "/v1/chat/completions": (_chat, '"role": "tool"'),
}
