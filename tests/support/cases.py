"""One run that tries many changes on copies of one small project, so that none of them bears on another."""

import os
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

from support.repo import CONFIG, Repo, toml

HELD = "needs_review"
LANDS = "completed"


@dataclass
class Case:
    """A case is an agent's script, and what must become of its work."""

    script: str
    status: str
    frees: tuple = ()
    """This is the task's `may_change_tests`."""
    names: str = ""
    """The reason for a hold has these words, or the evidence of a landing has this grade."""
    spares: str = ""
    """The reason does not have these words."""
    test: str = ""
    """This takes the place of the project's `test` command."""

    def is_met_by(self, task):
        words = task["evidence"]["grade"] if task["status"] == LANDS else task["reason"]
        return task["status"] == self.status and self.names in words and not (self.spares and self.spares in words)


def unmet_cases(folder, files, test, cases):
    """Give each case a component with these files, and return what became of those that end otherwise."""
    repo = Repo(folder)
    # The agent's HOME is empty, and rustup keeps its toolchains in the real one.
    repo.env["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
    agent = repo.agent('answer() { printf %s "$1" > ../.nightcrew/result.json; }; cd $DIR; . "$OUT/$DIR.sh"')
    by_component = {f"c{number}": case for number, case in enumerate(cases.values())}
    settings = {
        "agent": {"cli": "command", "command": [str(agent)], "pass_env": ["RUSTUP_HOME"]},
        "limits": {"max_retries": 1, "max_iterations": 100},
        "components": {
            name: {"path": name, "setup": "", "lint": "", "test": case.test or test}
            for name, case in by_component.items()
        },
    }
    everything = {CONFIG: toml(settings)}
    for name, case in by_component.items():
        (repo.out / f"{name}.sh").write_text(dedent(case.script))
        everything |= {f"{name}/{path}": content for path, content in files.items()}
        task = {"title": "Change it", "may_change_tests": list(case.frees)}
        everything[f"ai_docs/agent/{name}/task_list.json"] = {"version": 1, "tasks": [task]}
    repo.create(everything)
    repo("run")
    tasks = {title: repo.task(f"{name}-1") for title, name in zip(cases, by_component, strict=True)}
    unmet = {title: task for title, task in tasks.items() if not cases[title].is_met_by(task)}
    return [f"{title}: {task.get('evidence') or task['reason']}" for title, task in unmet.items()]
