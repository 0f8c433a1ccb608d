"""The Cursor adapter and the supervisor, against a fake CLI with the real one's known failures."""

import json
import sys

import pytest

from support.repo import ROOT, survivors


@pytest.fixture
def cursor(cursor_repo):
    cursor_repo.add_tasks({"title": "Task", "description": "long " * 3000})
    return cursor_repo


def test_the_two_scripts_take_a_backlog_to_pushed_commits(cursor_repo):
    repo, scripts = cursor_repo, ROOT / "tools/agent"
    repo.commit({"web/tasks.md": "- [ ] Add search\n"})
    repo.env["PROJECT_ROOT"] = str(repo.root)

    repo("web", program=(sys.executable, "tools/agent/planning_agent.py"), cwd=ROOT)
    repo("web", program=(sys.executable, "agent_orchestrator.py"), cwd=scripts)

    assert (repo.runs, repo.landings) == (["plan", "web-1"], ["web/web-1"])
    assert repo.task()["title"] == "Add search"


def test_how_cursor_is_started_and_what_is_kept_from_it(cursor):
    cursor.configure(web={"lint": f"env > {cursor.out}/gate-env"}, agent={"pass_env": ["CURSOR_*"]})

    run = cursor("run", CURSOR_MODEL="composer", FORGEJO_TOKEN="forge-token-123")

    call = json.loads((cursor.out / "call.json").read_text())
    assert call["argv"][:7] == ["-p", "--output-format", "stream-json", "--force", "--trust", "--model", "composer"]
    assert "# Task web/web-1" in (cursor.out / "prompt-last").read_text()
    key, gate_env = cursor.env["CURSOR_API_KEY"], (cursor.out / "gate-env").read_text()
    assert call["env"]["CURSOR_API_KEY"] == key
    assert key not in gate_env
    assert "forge-token" not in gate_env + str(call)
    assert not any(key in log.read_text() for log in (cursor.folder / "home").rglob("*.log"))
    assert "1,234 tokens" in run.stdout
    assert ".cursorindexingignore" not in cursor.files()


@pytest.mark.parametrize(
    ("mode", "limits"),
    [
        ("alive_after_result", {}),
        ("detached_child", {}),
        ("no_stdin", {}),
        ("never_finishes", {"idle_timeout": "2s"}),
        ("slow_tool", {"idle_timeout": "1.5s"}),
        ("chatters", {"attempt_timeout": "2s"}),
    ],
)
def test_good_work_lands_in_spite_of_the_cli_and_nothing_outlives_it(cursor, mode, limits):
    cursor.configure(limits=limits)

    cursor("run", FAKE_CURSOR=mode)

    assert (cursor.landings, cursor.task()["attempts"]) == (["web/web-1"], 1)
    assert "# Task web/web-1" in (cursor.out / "prompt-last").read_text()
    assert survivors(cursor) == []


@pytest.mark.parametrize(
    ("mode", "code", "words", "runs"),
    [
        ("no_key", 2, "Set CURSOR_API_KEY", 1),
        ("bad_key", 2, "refused the key", 1),
        ("unknown_model", 2, "Available models: auto", 1),
        ("not_in_plan", 2, "CURSOR_MODEL", 1),
        ("untrusted", 2, "Workspace Trust", 1),
        ("empty", 2, "expired key", 2),
        ("silent", 2, "idle", 2),
        ("quota", 3, "quota", 1),
        ("capacity", 3, "Try again later", 1),
        ("offline", 3, "Try again later", 1),
        ("quota_midway", 3, "Try again later", 1),
        ("reconnecting", 3, "lost its connection", 1),
    ],
)
def test_the_cli_s_faults_cost_the_task_no_attempt(cursor, mode, code, words, runs):
    cursor.configure(limits={"idle_timeout": "1s"} if mode in ("silent", "reconnecting") else {})

    assert words in cursor("run", code=code, FAKE_CURSOR=mode).stderr

    task, state = cursor.task(), cursor.agent_state()
    assert (task["status"], task["attempts"], state["claims"]) == ("pending", 0, {})
    assert ("kept_branch" in task) == (mode == "quota_midway")
    assert sum(day["agent_runs"] for day in state["spend"].values()) == len(cursor.runs) == runs
    assert survivors(cursor) == []


def test_a_missing_cli_changes_nothing(cursor):
    (cursor.folder / "home/.local/bin/cursor-agent").unlink()
    tip = cursor.tip

    assert "cursor.com/install" in cursor("run", code=2, PATH="/usr/bin:/bin").stderr
    assert cursor.tip == tip
