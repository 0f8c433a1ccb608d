"""The repositories that are measured."""

import json
import time
from contextlib import contextmanager
from datetime import UTC, datetime

from bench.measure import scratch
from support.repo import CONFIG, Repo, toml

TASK_LIST = "ai_docs/agent/app/task_list.json"


def task(number, *, chained=False):
    """Return a task of about the size of a planned one."""
    return {
        "id": f"app-{number}",
        "title": f"Show the due cards of deck {number} first",
        "description": "The list is sorted by name today, so people scroll to find what is due. " * 4,
        "status": "pending",
        "priority": f"P{number % 4}",
        "dependencies": [f"app-{number - 1}"] if chained and number > 1 else [],
        "acceptance_criteria": ["Due cards come before the others", "The order survives a restart", "A test shows it"],
        "attempts": 0,
    }


def event(number):
    about = {"time": "2026-01-15T12:00:00.000Z", "operator": "nightcrew", "task": f"app-{number % 100 + 1}"}
    return json.dumps(about | {"action": "attempt", "details": {"cli": "cursor", "tokens": 1200, "seconds": 60}})


@contextmanager
def project(tasks, *, files=1, agent="", gate="true", events=0, chained=False, **limits):
    """Yield a repository of one component with a bare remote. The agent runs `agent`, and then adds a file."""
    with scratch() as folder:
        repo = Repo(folder)
        script = folder / "agent"
        script.write_text(f'#!/bin/sh\ncat > /dev/null\n{agent}\necho done > "src/$NIGHTCREW_TASK.txt"\necho done\n')
        script.chmod(0o755)
        limits = {"max_iterations": tasks, "max_agent_runs_per_day": 0} | limits
        settings = {
            "agent": {"cli": "command", "command": [str(script)]},
            "components": {"app": {"path": ".", "test": gate}},
        }
        listed = [task(number, chained=chained) for number in range(1, tasks + 1)]
        content = {f"src/{number // 100}/{number}.txt": f"File {number}\n" * 20 for number in range(files)}
        content[CONFIG] = toml(settings | {"limits": limits})
        content[TASK_LIST] = json.dumps({"version": 1, "tasks": listed}, indent=2)
        if events:
            month = f"ai_docs/agent/app/history/{datetime.now(UTC):%Y-%m}.jsonl"
            content[month] = "".join(event(number) + "\n" for number in range(events))
        repo.write({f"{repo.env['HOME']}/.gitconfig": "[user]\nname = Ada\nemail = ada@example.com\n[gc]\nauto = 0\n"})
        repo.create(content)
        repo.git("remote", "set-head", "origin", "main")
        if files > 1 or events:
            # Git reads a file whole while it is as new as the index.
            time.sleep(1.1)
            repo.git("status")
        yield repo
