"""Telling the user's `notify` command. Its failure only warns."""

import json
import re
import time
from collections.abc import Callable, Mapping
from typing import Any

from nightcrew.flows.project import Project
from nightcrew.flows.report.outcome import Outcome, Summary
from nightcrew.model.text import counted, listed, one_line, plain
from nightcrew.system import deadline
from nightcrew.system.process.supervised import Process

_SECONDS = 30


class Notifier:
    def __init__(self, project: Project, warn: Callable[[str], None]) -> None:
        self._project, self._warn = project, warn

    def task_needs_person(self, outcome: Outcome) -> None:
        task, step = outcome.task, outcome.task.next_step(outcome.ref)
        text = f"{outcome.ref} ({task.status}), {task.title}: {task.reason.rstrip('.')}. Next: {step}"
        self._send("needs_person", text, {"task": _task(outcome)})

    def command_needs_person(self, command: str, text: str, exit_code: int) -> None:
        self._send("needs_person", f"`{command}` needs you. {text}", {"command": command, "exit_code": exit_code})

    def run_ended(self, summary: Summary) -> None:
        landed, others = ([each for each in summary.outcomes if each.landed == wanted] for wanted in (True, False))
        not_landed = f" Did not land: {listed(f'{each.ref} ({each.task.status})' for each in others)}." * bool(others)
        facts = {
            "exit_code": summary.exit_code,
            "idle": not (summary.outcomes or summary.exit_code),
            "landed": list(map(_task, landed)),
            "not_landed": list(map(_task, others)),
            "stopped": str(summary.stop) if summary.stop else None,
        }
        self._send("run_ended", f"{counted(len(landed), 'task')} landed.{not_landed} {summary.stop or ''}", facts)

    def _send(self, event: str, text: str, facts: Mapping[str, Any]) -> None:
        project = self._project
        if not project.settings.notify:
            return
        # Slack reads <!channel> as a call to all, and others read @channel so.
        line = one_line(project.secrets.mask(f"{project.root.name}: {text}"), 2000).replace("<", "‹")
        line = re.sub(r"(?i)@(?=(channel|here|everyone|all)\b)", "＠", line)
        message = {"event": event, "text": line, "project": project.root.name, "branch": project.store.branch, **facts}
        try:
            failure = self._run(project.secrets.mask(json.dumps(message, ensure_ascii=False)) + "\n")
        except OSError as error:
            failure = str(error)
        if failure:
            self._warn(f"`notify` failed: {failure}")

    def _run(self, line: str) -> str:
        project, said, started, late = self._project, b"", time.monotonic(), False
        argv, env = ["/bin/sh", "-c", project.settings.notify], project.environment.for_notify()
        stdin = line.encode(errors="replace")
        with Process(
            argv, cwd=project.root, env=env, secrets=project.secrets, stdin=stdin, merge_stderr=True
        ) as process:
            for output in process.output():
                said = (said + output.data)[-400:] if output else said
                if late := time.monotonic() - started > _SECONDS or deadline.is_past():
                    process.stop()
        how = "it took too long" if late else f"exit code {process.exit_code}"
        return f"{how}. {one_line(plain(said.decode(errors='replace')), 400)}" if process.exit_code else ""


def _task(outcome: Outcome) -> dict[str, Any]:
    task = outcome.task
    about = {"component": outcome.ref.component, "id": outcome.ref.id, "title": task.title}
    return about | {"status": task.status, "reason": task.reason, "grade": task.evidence and task.evidence.grade}
