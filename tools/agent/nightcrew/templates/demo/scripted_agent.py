"""A stand-in for a coding agent, which replays script.toml. It runs as a program of its own."""

import json
import os
import shlex
import sys
import time
import tomllib
from pathlib import Path
from typing import Any

# Long enough to read in the live view.
_PAUSE_SECONDS = 0.3


def _say(action: str) -> None:
    print(f"(scripted) {action}", flush=True)
    time.sleep(_PAUSE_SECONDS)


def _plan(tasks: list[dict[str, Any]], prompt: str) -> None:
    _say("reading tasks.md")
    planned = [
        task["plan"] | {"verify": task["plan"]["verify"].format(python=shlex.quote(sys.executable))}
        for task in tasks
        if task["component"] == os.environ["NIGHTCREW_COMPONENT"] and task["plan"]["backlog_item"] in prompt
    ]
    Path(".nightcrew/plan.json").write_text(json.dumps({"tasks": planned}), "utf-8")


def _develop(tasks: list[dict[str, Any]], prompt: str) -> None:
    heading = next(line for line in prompt.splitlines() if line.startswith("# Task "))
    edits = [edit for task in tasks if heading.endswith(task["plan"]["title"]) for edit in task["edits"]]
    answer = {"blocked": "The demo's scripted agent knows only the demo's own tasks."}
    # The last edit whose cue is in the prompt: a mend is made only if the feedback names the failing test.
    for edit in [edit for edit in edits if edit.get("cue", "") in prompt][-1:]:
        for path, content in edit["files"].items():
            _say(f"writing {path}")
            Path(path).write_text(content, "utf-8")
        answer = {"summary": edit["summary"]}
    Path(".nightcrew/result.json").write_text(json.dumps(answer), "utf-8")


if __name__ == "__main__":
    script = tomllib.loads(Path(__file__).with_name("script.toml").read_text("utf-8"))
    act = _plan if os.environ["NIGHTCREW_ROLE"] == "plan" else _develop
    act(script["tasks"], sys.stdin.buffer.read().decode())
