"""A backlog becomes tasks."""

import pytest

from support.repo import CONFIG


def planned(title, **fields):
    return {"title": title, "acceptance_criteria": ["It works"], **fields}


@pytest.fixture
def repo(repo):
    repo.commit({"web/tasks.md": "# Backlog\n\n- [ ] Add a deck search box\n- [x] Dark mode\n"})
    return repo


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


def test_a_plan_adds_tasks_and_prerequisites_and_nothing_else(repo):
    repo.planner(
        [
            planned("Search box", id="new-1", dependencies=["new-2"], backlog_item="B1", priority="high"),
            planned("Search index", id="new-2", component="common", backlog_item="B1"),
        ]
    )
    with (repo.folder / "agent.sh").open("a") as agent:
        agent.write("echo scribble > web/app.txt; echo stray > stray.txt")

    assert "web: 2 new tasks" in repo("plan", "web").stdout

    assert (repo.task()["dependencies"], repo.task()["priority"]) == (["common/common-1"], "P1")
    repo("run", "web")
    assert repo.landings == ["common/common-1", "web/web-1"]
    assert "stray.txt" not in repo.files()
    assert repo.file("web/app.txt") == "one\ntwo\nthree"


def test_errors_go_back_to_the_planner(repo):
    repo.planner("{not json", [{"title": "No criteria"}], [planned("Good")])

    repo("plan", "web")

    assert "line 1, column 2" in repo.prompt(2)
    assert "'acceptance_criteria' is a required property" in repo.prompt(3)
    assert [task["title"] for task in repo.tasks().values()] == ["Good"]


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
    assert (repo.tasks(), repo.runs) == (before, ["plan", "plan"])


def test_a_plan_changes_only_untouched_tasks(repo):
    done, tried = {"title": "Done", "status": "completed"}, {"title": "Tried", "attempts": 1}
    repo.add_tasks(done, tried, "Old wording", "Unwanted")
    rewordings = [planned(f"Reworded {n}", id=f"web-{n}") for n in (1, 2, 3)]
    repo.planner({"tasks": [*rewordings, planned("DONE.")], "drop": ["web-1", "web-4"]})

    [plan] = repo("plan", "web", "--json").json["plans"]

    assert [(task["title"], task["status"]) for task in repo.tasks().values()] == [
        ("Done", "completed"),
        ("Tried", "pending"),
        ("Reworded 3", "pending"),
        ("Unwanted", "skipped"),
    ]
    assert {"title": "DONE.", "reason": "web/web-1 has that title"} in plan["skipped"]


def test_planning_every_week_adds_only_what_is_new(repo):
    repo.planner([planned("Search box", backlog_item="B1")])
    repo("plan", "web")
    repo("run")
    tip = repo.tip

    assert "no agent started" in repo("plan", "web").stdout
    assert (repo.tip, repo.runs) == (tip, ["plan", "web-1"])

    again = [planned("A box to search with", backlog_item="B1"), planned("Night theme", backlog_item="B2")]
    repo.planner(again)
    repo("plan", "web", "--force")
    assert (len(repo.runs), len(repo.tasks())) == (3, 1)

    repo.write(
        {"web/tasks.md": "\ufeff* [ ] Please add the DECK search box, soon\r\n* [X] Dark mode\r\n* [ ] Export\r\n"}
    )
    repo.planner([*again, planned("Export decks", backlog_item="B3")])
    repo("plan", "web")
    assert [task["title"] for task in repo.tasks().values()] == ["Search box", "Export decks"]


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
    repo.planner([{"title": "Add dark mode", "acceptance_criteria": ["It is dark"], "backlog_item": "B1"}])
    plans = repo("plan", "--json").json["plans"]
    assert [len(plan["added"]) for plan in plans] == [1, 0, 0]
    assert "Other components do their part in" in repo.prompt(2)
