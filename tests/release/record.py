"""Have a release write a small repository's state, and record that and the release's public surface.

    git worktree add ../release COMMIT
    PYTHONPATH=tests .venv/bin/python -m release.record ../release tests/release/VERSION

The folder must already hold every_key.toml. README.md says what the other files are.
"""

import json
import re
import shutil
import signal
import socket
import sys
import tempfile
import tomllib
from pathlib import Path

from release import surface
from release.recording import FOLDER, MEMOS, STREAM, UNREFERENCED, new_repo, open_recording
from support.repo import CHECK, CONFIG, finish, toml, wait_for

# A claim names its holder's host, and commit ids depend on it, so it cannot be replaced afterwards.
ON_A_LAPTOP = "import socket; socket.gethostname = lambda: 'laptop'; from nightcrew.cli.main import main; main()"
WEB_TASKS = "ai_docs/agent/web/task_list.json"

SETTINGS = {
    "agent": {"cli": "command", "command": ["agent.sh"]},
    "components": {
        "web": {
            "path": "web",
            "depends_on": ["common"],
            "lint": "true",
            "test": "sh tests/check.sh",
            "deploy": "echo deployed",
        },
        "backend": {"path": "backend", "test": CHECK},
        "common": {"path": "common", "test": CHECK},
    },
}
FILES = {
    CONFIG: toml(SETTINGS),
    ".gitignore": "*.ignored\n",
    "web/price.txt": "10\n",
    "web/tests/check.sh": f"grep -qx 10 price.txt && {CHECK}\n",
    "web/tasks.md": "# Backlog\n\n- [ ] Show the total\n",
    "backend/app.txt": "backend\n",
    "common/app.txt": "common\n",
    "old.md": "- [x] Pick a name\n",
}
PLANNED = {
    "title": "Show the total",
    "description": "Beneath the basket. Итого, 总计.",
    "acceptance_criteria": ["The total is shown"],
    "priority": "P1",
    "verify": "test -f web-1.txt",
    "backlog_item": "B1",
}
# It lets the recorder catch a run while it judges.
WAITS_IF_ASKED = 'test ! -e "$HOME/wait" || { touch "$HOME/waiting"; sleep 600; }'
WRITTEN_BY_HAND = [
    {"id": "web-2", "title": "Raise the price"},
    {"id": "web-3", "title": "Show a currency"},
    {"id": "web-4", "title": "Round the total"},
    {"id": "web-5", "title": "Add a footer", "verify": WAITS_IF_ASKED},
    {"id": "web-6", "title": "Add a logo", "status": "pending_test", "verify": "test -f logo.txt", "assignee": "Ada"},
    {"id": "web-7", "title": "Add a fax number"},
    {
        "id": "web-8",
        "title": "Add a pay button",
        "goal": "goal-1",
        "category": "checkout",
        "dependencies": ["web-1"],
        "may_change_tests": ["tests/pay.sh"],
        "model": "a-model",
        "x_estimate": {"days": 2, "sure": False},
    },
]
AGENT = """
    echo '{"type": "usage", "tokens": 1200, "cost": 0.03}'
    case $NIGHTCREW_TASK in
    web-2) echo 12 > web/price.txt; sed 's/10/12/' web/tests/check.sh > new; mv new web/tests/check.sh
           answer '{"summary": "The price is 12 now."}' ;;
    web-3) answer '{"blocked": "Which currency?"}' ;;
    web-4) echo BUG > web/web-4.txt ;;
    common-1) touch "$HOME/waiting"; sleep 600 ;;
    *) echo "by the release" > "$DIR/$NIGHTCREW_TASK.txt"; answer '{"summary": "Amounts are kept in cents."}' ;;
    esac
"""


class Release:
    """Runs the release's command in a repository."""

    def __init__(self, repo):
        self.repo = repo

    def __call__(self, *words, code=0):
        return finish(self.repo.start(*words, program=(sys.executable, "-c", ON_A_LAPTOP)), code)

    def interrupt(self, task, signal_number, code):
        """Start a run of the task, and signal it once its agent or its `verify` waits."""
        home = self.repo.folder / "home"
        (home / "wait").touch()
        run = self.repo.start("run", "--task", task, program=(sys.executable, "-c", ON_A_LAPTOP))
        wait_for(lambda: (home / "waiting").exists() or run.poll() is not None)
        run.send_signal(signal_number)
        finish(run, code)
        (home / "wait").unlink()
        (home / "waiting").unlink()


def write_state(repo):
    nightcrew = Release(repo)
    repo.create(FILES)
    repo.git("config", "user.name", "Ada")
    # With --source it copies no code into the repository.
    nightcrew("init", "--forge", "github", "--schedule", "--source", "git+https://example.com/nightcrew.git")
    repo.git("add", "-A")
    repo.commit({"README.md": "A shop.\n"})
    repo.planner([PLANNED])
    nightcrew("plan", "web")
    nightcrew("goal", "create", "Take payments", "-c", "web", "--description", "By card.", "--priority", "P1")
    add_tasks_and_unknown_keys(repo)

    repo.agent(AGENT)
    nightcrew("run", "--task", "web-1")
    nightcrew("test", "web", "--deploy")
    nightcrew("run", "--task", "web-2", "--max-retries", "1")
    nightcrew("run", "--task", "web-3")
    nightcrew("run", "--task", "web-4", "--max-retries", "1", code=1)
    nightcrew.interrupt("web-5", signal.SIGTERM, 143)
    nightcrew("task", "verify", "web-6", code=1)
    nightcrew("task", "status", "web-7", "--set", "skipped", "--reason", "Nobody has a fax")
    nightcrew("import", "old.md", "-c", "web")
    write_spec(repo, nightcrew)

    nightcrew.interrupt("backend-1", signal.SIGKILL, -9)
    # This claim is another machine's, so its recovery file is not here.
    Release(repo.clone("elsewhere")).interrupt("common-1", signal.SIGKILL, -9)


def add_tasks_and_unknown_keys(repo):
    task_list = json.loads(repo.file(WEB_TASKS))
    task_list["x_board"] = "https://example.com/board"
    task_list["goals"][0]["x_quarter"] = ["Q1", 2027]
    task_list["tasks"] += WRITTEN_BY_HAND
    repo.commit(
        {
            WEB_TASKS: task_list,
            "ai_docs/agent/web/agent_state.json": repo.agent_state() | {"x_on_call": "Grace"},
            "ai_docs/agent/backend/task_list.json": {
                "version": 1,
                "tasks": [{"title": "Store orders", "verify": WAITS_IF_ASKED}],
            },
            "ai_docs/agent/common/task_list.json": {"version": 1, "tasks": [{"title": "Add a money type"}]},
        }
    )


def write_spec(repo, nightcrew):
    nightcrew("spec", "create", "web-8")
    spec = repo.root / "ai_docs/agent/web/specs/web-8.md"
    steps = "- [x] Draw the button\n- [ ] Make it green"
    spec.write_text(re.sub(r"- \[ \] <!-- One step.*", steps, spec.read_text("utf-8")), "utf-8")
    nightcrew("spec", "approve", "web-8")
    nightcrew("git", "--task", "web-8")


def save_state(repo, recording):
    memo = (repo.root / MEMOS / "backend/backend-1.json").read_text("utf-8")
    work = json.loads(memo.splitlines()[-1])["work"]["commit"]
    repo.git("push", "-q", "origin", f"{work}:{UNREFERENCED}")
    (recording / STREAM).write_text(repo.published("fast-export", "--all") + "\n", "utf-8")
    shutil.rmtree(recording / "memos", ignore_errors=True)
    (recording / "memos/backend").mkdir(parents=True)
    (recording / "memos/backend/backend-1.json").write_text(memo.replace(str(repo.folder), FOLDER), "utf-8")


def check_every_key(repo, every_key, checkout):
    """Make sure that the release takes every_key.toml, and that it lacks no key of the release's manual."""
    repo.write({CONFIG: every_key})
    repo("status")
    config = tomllib.loads(every_key)
    keys = {*config, *config["agent"], *config["limits"], *config["components"]["web"]}
    manual = (checkout / "docs/config.md").read_text("utf-8").partition("## Components without config")[0]
    documented = re.findall(r"`(\w+)`", " ".join(re.findall(r"(?m)^\| (`[^|]*)", manual)))
    assert set(documented) <= keys, set(documented) - keys


def save_json(path, value):
    """Write JSON with each list of words on one line."""
    text = json.dumps(value, indent=1, ensure_ascii=False)
    text = re.sub(r'\[\n((?:\s*"[^\n]*",?\n)+)\s*\]', lambda match: f"[{' '.join(match[1].split())}]", text)
    assert json.loads(text) == value
    path.write_text(text + "\n", "utf-8")


def record(checkout, recording, scratch):
    source = checkout / "tools/agent"
    sys.path.insert(0, str(source))
    from nightcrew.cli import main

    assert Path(main.__file__).is_relative_to(source)

    def with_release(repo):
        repo.env["PYTHONPATH"] = str(source)
        return repo

    def fresh_copy():
        return with_release(open_recording(Path(tempfile.mkdtemp(dir=scratch)), recording))

    repo = with_release(new_repo(Path(tempfile.mkdtemp(dir=scratch))))
    write_state(repo)
    save_state(repo, recording)
    save_json(recording / "views.json", surface.views(fresh_copy()))

    every_key = (recording / "every_key.toml").read_text("utf-8")
    check_every_key(fresh_copy(), every_key, checkout)
    found = {
        "commands": surface.command_tree(main.nightcrew),
        "scripts": {
            script.name: re.search(r'launch\("(\w+)"', script.read_text())[1] for script in source.glob("*.py")
        },
        "setting_variables": surface.setting_variables(fresh_copy(), surface.possible_setting_variables(every_key)),
        "forge_token_variables": surface.forge_token_variables(fresh_copy()),
        "agent_key_variables": surface.agent_key_variables(fresh_copy()),
        "given_variables": surface.given_variables(fresh_copy()),
        "tours": {name: surface.take_tour(fresh_copy(), name) for name in surface.TOURS},
    }
    save_json(recording / "surface.json", found)

    for path in filter(Path.is_file, recording.rglob("*")):
        for private in (str(scratch), str(checkout), f"{socket.gethostname()}:"):
            assert private not in path.read_text("utf-8"), f"{path} holds {private}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        record(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve(), Path(temporary).resolve())
