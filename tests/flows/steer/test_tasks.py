"""Tasks, goals, specs and history, by hand."""

import shlex
from datetime import UTC, datetime
from itertools import product

import pytest

from nightcrew.errors import NeedsPerson
from nightcrew.model.moves import move_by_hand
from nightcrew.model.spec import Spec
from nightcrew.model.state import State
from nightcrew.model.task import Status, Task
from support.repo import HONEST, SAMPLES

SPEC = "ai_docs/agent/web/specs/web-1.md"
LEGAL = "pending>in_progress pending>skipped in_progress>blocked in_progress>pending_test blocked>in_progress"
LEGAL += " pending_test>completed pending_test>test_failed test_failed>in_progress"


def typed(repo, line, **options):
    return repo(*shlex.split(line), **options)


def ids(listing, key="tasks"):
    return [each["id"] for each in listing.json[key]]


def test_only_the_legal_moves_can_be_made_by_hand(repo):
    made = []
    for old, new in product(Status, Status):
        state = State({}, datetime.now(UTC), "Ada")
        ref = state.add("web", Task(title="Task", status=old))
        try:
            move_by_hand(state, ref, new, "")
        except NeedsPerson:
            assert state[ref].status == old
        made += [f"{old}>{new}"] * (state[ref].status != old)
    table = repo("statuses", "--json").json["statuses"]
    assert sorted(made) == sorted(LEGAL.split()) == sorted(f"{r['status']}>{to}" for r in table for to in r["moves"])


def test_completing_by_hand_is_recorded_as_such(repo):
    repo.git("config", "user.name", "Ada")
    repo.add_tasks({"title": "Mine", "status": "in_progress"}, "An agent's")
    refused = typed(repo, "task status 1 --set completed", code=2).stderr
    assert "blocked, pending_test" in refused

    typed(repo, "task status 1 --set 'Pending Test'")
    assert "completed by hand, 100%" in typed(repo, "feature status feature_001 --set done").stdout
    repo("run")

    [event] = typed(repo, "logs --action status_change --operator ada --feature 1 --limit 1 --json").json["logs"]
    assert (event["old_status"], event["new_status"], event["details"]) == (
        "pending_test",
        "completed",
        {"by_hand": True},
    )
    assert "pending_test → completed" in repo("logs").stdout
    stats = repo("stats", "--json").json
    assert (stats["grades"]["by_hand"], stats["grades"]["checked"], stats["counts"]["completed"]) == (1, 1, 2)
    assert stats["first_try"] == {"landed": 1, "of": 1, "rate": 1}


def test_verify_lets_the_gates_decide(repo):
    repo.add_tasks({"title": "Mine", "status": "pending_test", "verify": "test -f mine.txt"}, "Not written")
    typed(repo, "task verify web-2", code=2)
    repo.write({"web/mine.txt": "done"})

    assert "They are not checked" in typed(repo, "task verify web-1", code=1).stderr
    assert repo.task()["status"] == "test_failed"
    repo.commit({"web/mine.txt": "done"})
    task = typed(repo, "task verify web-1 --json").json

    assert (task["status"], [gate["gate"] for gate in task["evidence"]["gates"]]) == ("completed", ["test", "verify"])


def test_edit_filter_graph_and_why(repo):
    repo.add_tasks("Base", {"title": 'Say "hi" <b>', "dependencies": ["web-1"]}, "Third")
    typed(repo, "task edit 3 --title Last --depends-on 1 --depends-on 2 --assignee Ada --category ui --priority high")

    assert "cycle" in typed(repo, "task edit 1 --depends-on 3", code=2).stderr
    assert ids(typed(repo, "task list --assignee ada --category UI --priority p1 --json")) == ["web-3"]
    assert typed(repo, "task graph").stdout.splitlines() == [
        "web/web-1  pending  Base",
        '├─ web/web-2  pending  Say "hi" <b>',
        "│  └─ web/web-3  pending  Last",
        "└─ web/web-3  (see above)",
    ]
    mermaid = typed(repo, "task graph --mermaid").stdout
    assert 't2["web/web-2: Say #34;hi#34; #60;b#62; (pending)"]' in mermaid and "t2 --> t3" in mermaid
    assert typed(repo, "task why 3 --json").json["reasons"] == [
        "assigned to Ada",
        "waits for web/web-1 (pending), web/web-2 (pending)",
    ]
    typed(repo, "task edit 3 --assignee '' --depends-on ''")
    assert "is ready" in typed(repo, "task why 3").stdout


def test_the_order_of_a_run_and_its_narrowing(repo):
    goals = [{"name": "Now", "current": True}, {"name": "Later", "status": "Paused"}, {"name": "Big", "priority": "P0"}]
    tasks = [
        {"title": "Plain"},
        {"title": "Of an urgent goal", "goal": "goal-3"},
        {"title": "Urgent", "priority": "P0"},
        {"title": "Of the current goal", "goal": "goal-1", "priority": "P3"},
        {"title": "Begun", "status": "in_progress", "priority": "P3"},
        {"title": "Paused", "goal": "goal-2", "priority": "P0"},
        {"title": "A person's", "status": "in_progress", "assignee": "Ada"},
    ]
    repo.commit({"ai_docs/agent/web/task_list.json": {"version": 1, "goals": goals, "tasks": tasks}})

    assert ids(repo("run", "--dry-run", "--json")) == ["web-5", "web-4", "web-3", "web-2", "web-1"]
    typed(repo, "run --goal Big")
    typed(repo, "run --task 1")
    assert "assigned to Ada" in typed(repo, "run --task 7").stdout
    assert repo.runs == ["web-2", "web-1"]


def test_the_life_of_a_goal(repo):
    repo.planner([{"title": "API", "component": "backend", "acceptance_criteria": ["It answers"]}])
    planned = typed(repo, "goal create --name 'Sign in' --plan --json").json
    assert (planned["tasks"], planned["current"], "Sign in" in repo.prompt(1)) == (["backend/backend-1"], True, True)
    typed(repo, "goal create Search -c web")
    typed(repo, "task create Box --goal search")

    assert typed(repo, "goal pause --json").json["id"] == "goal-2"
    repo("run")
    assert repo.runs == ["plan", "backend-1"]
    typed(repo, "goal resume 2"), typed(repo, "goal switch 1"), typed(repo, "goal archive 2")
    assert "100%" in typed(repo, "goal show").stdout
    typed(repo, "goal complete")

    listed = typed(repo, "goal list --json").json["goals"]
    assert sorted((each["id"], each["status"], each["progress"], each["current"]) for each in listed) == [
        ("goal-1", "completed", 100, False),
        ("goal-2", "archived", 0, False),
    ]
    typed(repo, "goal create", code=2)


def test_a_goal_that_gave_no_tasks_is_not_planned_by_every_run(repo):
    repo.planner([])
    typed(repo, "goal create --name Nothing")
    assert typed(repo, "run --dry-run --json").json["plans_first"] == "goal-1"
    repo("run"), repo("run")
    assert repo.runs == ["plan"]


@pytest.mark.parametrize(("lang", "settings"), [("en", {}), ("zh", {"state_branch": "nightcrew/state"})])
def test_a_spec_from_its_template_to_the_prompt(repo, lang, settings):
    repo.configure(web={"require_spec": True}, **settings)
    typed(repo, "task create Search -c web --description '## Design' --acceptance 'It finds'")
    typed(repo, f"spec create 1 --lang {lang}")
    typed(repo, "spec create 1", code=2)

    missing = typed(repo, "spec validate 1 --json", code=1).json["missing"]
    assert [each.partition(":")[0] for each in missing] == ["design", "steps", "test cases"]
    assert "its spec is draft" in repo("run").stdout
    text = (
        (repo.root / SPEC)
        .read_text()
        .replace("- [ ] <!--", "- [X] Index\n- [ ] Box <!--")
        .replace("| <!--", "| Typing <!--")
    )
    text = text.replace("\n\n## Steps", "\nA trie.\n\n## STEPS").replace("\n\n## 开发步骤", "\nA trie.\n\n## 开发步骤")
    repo.write({SPEC: "\ufeff" + text.replace("\n", "\r\n")})
    typed(repo, "spec validate 1")
    assert typed(repo, "task status 1 --json").json["progress"] == 50
    assert typed(repo, "spec reject 1 --json").json["status"] == "rejected"
    typed(repo, "spec approve 1")
    repo("run")

    assert "A trie." in repo.prompt(1)
    assert [each["status"] for each in typed(repo, "spec list --json").json["specs"]] == ["approved"]


@pytest.mark.skipif(not SAMPLES.exists(), reason="no samples")
def test_the_template_of_long_run_agent_counts_as_unfilled():
    missing = Spec.read((SAMPLES / "tasks/lra-2.0.0/specs/feature_002.md").read_text()).missing()
    parts = ["meta", "description", "design", "steps", "test cases", "acceptance criteria"]
    assert [each.partition(":")[0] for each in missing] == parts


def test_records_go_from_task_to_files_and_back(repo):
    repo.add_tasks("By an agent", {"title": "By hand", "assignee": "Ada"})
    repo.agent(HONEST)
    repo.commit({"web/登录 page.txt": "a\nb\n"})
    typed(repo, "task edit 2 --priority P0")

    assert "does not follow branch_pattern" in typed(repo, "git --feature feature_002").stderr
    repo("run")
    repo.git("checkout", "-qb", "feature/web-2-more")
    repo.git("commit", "-q", "--allow-empty", "-m", "More\n\nTask: web-2")
    assert typed(repo, "git --task 2 --commit HEAD").stderr == ""

    by_task = typed(repo, "records --task 2 --json").json["records"]
    assert sorted(len(each["files"]) for each in by_task) == [0, 1]
    by_file = typed(repo, "records --file web-1.txt --json", cwd=repo.root / "web").json["records"]
    assert [each["task"] for each in by_file] == ["web-1"]
    assert "+2  -0  web/登录 page.txt" in typed(repo, "records --file web --format detail").stdout


def test_code_check(repo):
    repo.write({"src/ok.py": "x = 1\n", "src/bad.py": "x = 1\ndef (:\n", "src/node_modules/a.py": "(", "a.go": ""})

    assert "src/bad.py:2: " in typed(repo, "code check src", code=1).stdout
    assert "ok  src/ok.py" in typed(repo, "code check src/ok.py --verbose").stdout
    assert "`gofmt` is not on PATH" in typed(repo, "code check a.go", code=2, PATH="/nowhere").stderr
    typed(repo, "code check web", code=2)


def test_a_goal_is_planned_on_request_and_a_blocked_one_is_left_alone(repo):
    repo.planner([{"title": "Search", "acceptance_criteria": ["It finds"]}])
    repo("goal", "create", "--name", "Find decks", "-c", "web")

    repo("goal", "plan", "goal-1")
    blocked = repo("goal", "block", "goal-1", "--reason", "No design yet", "--json").json
    repo("run")

    assert (repo.task()["goal"], blocked["status"], blocked["reason"]) == ("goal-1", "blocked", "No design yet")
    assert repo.runs == ["plan"]


def test_a_submitted_spec_is_in_review(repo):
    repo.add_tasks("Search")
    repo("spec", "create", "web-1")
    assert repo("spec", "submit", "web-1", "--json").json["status"] == repo.task()["spec_status"] == "reviewing"


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_completion_prints_a_script_that_asks_nightcrew(repo, shell):
    assert f"_NIGHTCREW_COMPLETE={shell}_complete" in repo("completion", shell).stdout
