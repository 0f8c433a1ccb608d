"""A backlog becomes tasks."""

from types import SimpleNamespace

import pytest

from support.repo import CONFIG, planned

BACKLOG = {"web/tasks.md": "# Backlog\n\n- [ ] Add a deck search box\n- [x] Dark mode\n"}
SEARCH_BOX_AGAIN = planned("A box to search with", backlog_item="B1")
TICKED_ITEM = planned("Night theme", backlog_item="B2")


@pytest.fixture
def repo(repo):
    repo.commit(BACKLOG)
    return repo


def titles(repo):
    return [task["title"] for task in repo.tasks().values()]


def test_the_prompt_holds_what_the_planner_needs(repo):
    repo.commit({"tasks.md": "- The root's backlog", "workflow_state.md": "The root's workflow state"})
    repo.add_tasks({"title": "Stuck", "status": "blocked", "reason": "Which colour?"})
    repo.add_tasks("Open elsewhere", {"title": "Closed elsewhere", "status": "completed"}, component="backend")
    repo.planner([])

    repo("plan", "web")

    prompt = repo.prompt(1)
    for words in ("deck search box", "root's workflow state", "Which colour?", "Open elsewhere", '"$schema"'):
        assert words in prompt
    assert "The root's backlog" not in prompt
    assert "Closed elsewhere" not in prompt


@pytest.fixture(scope="module")
def worked_off(new_repo):
    """A planner that also edited files has planned a task and its prerequisite, and a run has done both."""
    repo = new_repo()
    repo.commit(BACKLOG)
    box = planned("Search box", id="new-1", dependencies=["new-2"], backlog_item="B1", priority="high")
    index = planned("Search index", id="new-2", component="common", backlog_item="B1")
    repo.planner([box, index])
    with (repo.folder / "agent.sh").open("a") as agent:
        agent.write("echo scribble > web/app.txt; echo stray > stray.txt")
    plan_output = repo("plan", "web")
    repo("run", "web")
    return SimpleNamespace(repo=repo, plan_output=plan_output)


def test_a_plan_adds_tasks_and_their_prerequisites(worked_off):
    repo = worked_off.repo
    assert "web: 2 new tasks" in worked_off.plan_output.stdout
    assert repo.task()["dependencies"] == ["common/common-1"]
    assert repo.task()["priority"] == "P1"
    assert repo.landings == ["common/common-1", "web/web-1"]


def test_the_planner_s_edits_never_land(worked_off):
    assert "stray.txt" not in worked_off.repo.files()
    assert worked_off.repo.file("web/app.txt") == "one\ntwo\nthree"


def test_a_backlog_with_nothing_new_starts_no_agent(worked_off):
    repo = worked_off.repo
    tip = repo.tip

    assert "no agent started" in repo("plan", "web").stdout

    assert repo.tip == tip
    assert repo.runs == ["plan", "common-1", "web-1"]


def test_errors_go_back_to_the_planner(repo):
    repo.planner("{not json", [{"title": "No criteria"}], [planned("Good")])

    repo("plan", "web")

    assert "line 1, column 2" in repo.prompt(2)
    assert "'acceptance_criteria' is a required property" in repo.prompt(3)
    assert titles(repo) == ["Good"]


@pytest.mark.parametrize(
    ("tasks", "words"),
    [
        ([planned("A", id="a", dependencies=["b"]), planned("B", id="b", dependencies=["a"])], "cycle"),
        ([planned("A", dependencies=["nowhere"])], "nowhere is unknown"),
        ([planned("A", component="backend")], "not to backend"),
    ],
)
def test_a_plan_that_stays_invalid_changes_no_task(repo, tasks, words):
    repo.add_tasks("Existing")
    before = repo.tasks()
    repo.planner([planned("Fine"), *tasks])

    assert words in repo("plan", "web", code=1, MAX_RETRIES="2").stdout

    assert repo.tasks() == before
    assert repo.runs == ["plan", "plan"]


def test_a_plan_changes_only_untouched_tasks(repo):
    repo.add_tasks({"title": "Done", "status": "completed"}, {"title": "Tried", "attempts": 1}, "Old", "Unwanted")
    rewordings = [planned(f"Reworded {number}", id=f"web-{number}") for number in (1, 2, 3)]
    repo.planner({"tasks": [*rewordings, planned("DONE.")], "drop": ["web-1", "web-4"]})

    [plan] = repo("plan", "web", "--json").json["plans"]

    assert titles(repo) == ["Done", "Tried", "Reworded 3", "Unwanted"]
    assert repo.statuses() == ["completed", "pending", "pending", "skipped"]
    assert {"title": "DONE.", "reason": "web/web-1 has that title"} in plan["skipped"]


@pytest.fixture
def done_last_week(repo):
    """The one open item of the backlog has a completed task."""
    repo.add_tasks({"title": "Search box", "status": "completed", "backlog_item": {"text": "Add a deck search box"}})
    return repo


def test_a_forced_plan_adds_nothing_for_an_item_that_is_done_or_ticked(done_last_week):
    repo = done_last_week
    repo.planner([SEARCH_BOX_AGAIN, TICKED_ITEM])

    repo("plan", "web", "--force")

    assert repo.runs == ["plan"]
    assert titles(repo) == ["Search box"]


def test_of_a_reworded_backlog_only_the_new_item_is_added(done_last_week):
    repo = done_last_week
    reworded = "\ufeff* [ ] Please add the DECK search box, soon\r\n* [X] Dark mode\r\n* [ ] Export\r\n"
    repo.write({"web/tasks.md": reworded})
    repo.planner([SEARCH_BOX_AGAIN, TICKED_ITEM, planned("Export decks", backlog_item="B3")])

    repo("plan", "web")

    assert titles(repo) == ["Search box", "Export decks"]


def test_with_no_backlog_no_agent_starts(repo):
    assert "backend/tasks.md" in repo("plan", "backend").stdout
    assert repo.runs == []


def test_a_single_project_needs_no_component_name(repo):
    repo.write({CONFIG: f'[agent]\ncli = "command"\ncommand = ["{repo.folder}/agent.sh"]\n'})
    repo.commit({"go.mod": "module example.com/shop\n", "tasks.md": "- Checkout"})
    repo.planner([planned("Checkout")])

    repo("plan")
    repo("task", "create", "By hand")

    assert list(repo.tasks("shop")) == ["shop-1", "shop-2"]


def test_an_item_of_a_shared_backlog_is_not_done_once_for_each_component(repo):
    repo.git("rm", "-q", "web/tasks.md")
    repo.commit({"tasks.md": "- [ ] Add dark mode\n"})
    repo.planner([planned("Add dark mode", backlog_item="B1")])

    plans = repo("plan", "--json").json["plans"]

    assert [len(plan["added"]) for plan in plans] == [1, 0, 0]
    assert "Other components do their part in" in repo.prompt(2)
