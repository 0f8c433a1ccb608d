"""Tasks become commits."""

import json
from types import SimpleNamespace

import jsonschema
import pytest

from support.repo import HONEST, ROOT


@pytest.fixture(scope="module")
def landed(new_repo):
    """One run has landed two tasks. `pushes` are the commits that it pushed."""
    repo = new_repo()
    repo.add_tasks("First", "Second")
    repo.hook("post-receive", f"cut -d' ' -f2 >> {repo.out}/pushes")
    output = repo("run", "web")
    return SimpleNamespace(repo=repo, output=output, pushes=repo.noted("pushes"))


def test_a_run_lands_its_tasks_in_order_and_ends_idle(landed):
    assert landed.repo.landings == ["web/web-1", "web/web-2"]
    assert "Landed: 2 tasks" in landed.output.stdout
    assert landed.repo.agent_state()["status"] == "idle"


def test_a_landing_claims_the_next_task_in_the_same_push(landed):
    assert len(landed.pushes) == 3, "a claim, then two landings, of which the first also claims"


def test_code_and_status_agree_after_every_push(landed):
    for commit in landed.pushes:
        tasks = landed.repo.tasks(branch=commit)
        completed = {f"web/{task_id}.txt" for task_id, task in tasks.items() if task["status"] == "completed"}
        assert completed == {path for path in landed.repo.files(commit) if path.startswith("web/web-")}


def test_only_a_push_with_no_code_skips_ci(landed):
    claim, *landings = [landed.repo.published("log", "-1", "--format=%B", commit) for commit in landed.pushes]
    assert "[skip ci]" in claim
    for message in landings:
        assert "[skip ci]" not in message


def test_a_second_run_repeats_nothing(landed):
    repo = landed.repo
    tip = repo.tip

    repo("run", "web")

    assert repo.tip == tip
    assert repo.runs == ["web-1", "web-2"]


def test_a_task_s_commit_reverts_cleanly(landed):
    clone = landed.repo.clone("reverting")

    clone.git("revert", "--no-edit", clone.task()["evidence"]["commit"])

    assert clone.git("show", "--name-status", "--format=") == "D\tweb/web-1.txt"


def published_schema(name):
    return json.loads((ROOT / f"docs/schemas/{name}.schema.json").read_text())


@pytest.mark.parametrize("name", ["task_list", "agent_state"])
def test_stored_state_fits_the_published_schema(landed, name):
    stored = json.loads(landed.repo.file(f"ai_docs/agent/web/{name}.json"))
    jsonschema.validate(stored, published_schema(name))


def history(repo):
    [path] = [path for path in repo.files() if "/history/" in path]
    return [json.loads(line) for line in repo.file(path).splitlines()]


def test_the_history_fits_the_published_schema(landed):
    for event in history(landed.repo):
        jsonschema.validate(event, published_schema("event"))


def test_the_history_says_who_did_what(repo):
    repo("task", "create", "Task", "-c", "web")
    repo("run")

    events = history(repo)
    assert [event["action"] for event in events] == ["task_create", "status_change", "attempt", "status_change"]
    assert [event.get("new_status") for event in events] == ["pending", "in_progress", None, "completed"]
    assert events[0]["operator"] != "nightcrew"
    assert events[1]["operator"] == "nightcrew"


def test_work_that_passes_lands_whatever_the_agent_s_exit_code(repo):
    repo.add_tasks("Task")
    repo.agent(f"{HONEST}; exit 1")
    repo("run")
    assert repo.landings == ["web/web-1"]


def test_one_bad_field_does_not_lose_the_rest_of_the_answer(repo):
    repo.add_tasks("Add search")
    repo.agent("""answer '{"deleted": [], "blocked": "Which index?"}'""")

    repo("run")

    assert repo.task()["status"] == "blocked"
    assert repo.task()["reason"] == "Which index?"


@pytest.mark.parametrize("environment", [{}, {"PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}])
def test_russian_and_chinese_survive_the_c_locale(repo, environment):
    repo.add_tasks({"title": "Поиск 搜索", "verify": "test -f 'файл 文件.txt'"})
    repo.agent("echo привет > 'web/файл 文件.txt'")

    summary = repo("run", LC_ALL="C", **environment)
    repo("task", "create", "Ещё 更多", "-c", "web", LC_ALL="C", **environment)

    assert "Поиск 搜索" in summary.stdout
    assert "Поиск 搜索" in repo.prompt(1)
    assert repo.file("web/файл 文件.txt") == "привет"
    assert repo.task("web-2")["title"] == "Ещё 更多"


@pytest.mark.parametrize(
    ("their_files", "gate_runs", "agent_runs"),
    [
        pytest.param({"backend/new.txt": "fine"}, 2, 1, id="unrelated code repeats nothing"),
        pytest.param({"common/new.txt": "fine"}, 3, 1, id="related code repeats the gate"),
        pytest.param({"web/web-1.txt": "theirs\n"}, 3, 2, id="a conflict goes back to the agent"),
    ],
)
def test_work_lands_on_a_tip_that_moved_while_it_was_judged(repo, their_files, gate_runs, agent_runs):
    repo.add_tasks("Task")
    other = repo.clone("other")
    other.commit(their_files, push=False)
    push = f"git -C {other.root} -c user.name=a -c user.email=a@b pull -qr --autostash; git -C {other.root} push -q"
    push_once = f"if test -e web-1.txt && mkdir {repo.out}/pushed; then {push}; fi"
    repo.configure(web={"test": f"echo ran >> {repo.out}/gates; {push_once}"})

    repo("run")

    assert {*their_files, "web/web-1.txt"} <= repo.files()
    assert repo.file("web/web-1.txt") == "done"
    assert len(repo.noted("gates")) == gate_runs
    assert len(repo.runs) == agent_runs
