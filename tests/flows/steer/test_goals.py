"""Goals: creating, planning, pausing and ending them."""

import pytest

from support.repo import TASK_LIST, planned
from support.screen import on_terminal


def test_a_new_goal_becomes_current_and_can_be_planned_at_once(repo):
    repo.planner([planned("API", component="backend")])

    goal = repo.typed("goal create --name 'Sign in' --plan --json").json

    assert goal["tasks"] == ["backend/backend-1"]
    assert goal["current"]
    assert "Sign in" in repo.prompt(1)


def test_a_goal_needs_a_name(repo):
    repo.typed("goal create", code=2)


def test_a_bare_goal_create_asks_on_a_terminal(repo):
    on_terminal(repo, "goal", "create", answers=[("The goal", "搜索\n"), ("plan it now", "n\n")])

    assert repo.typed("goal show --json").json["name"] == "搜索"
    assert repo.runs == []


def test_pausing_the_newest_goal_keeps_a_run_from_its_tasks(repo):
    goal = {"name": "Sign in", "current": True}
    tasks = [{"title": "API", "goal": "goal-1"}]
    repo.commit({"ai_docs/agent/backend/task_list.json": {"version": 1, "goals": [goal], "tasks": tasks}})
    repo.typed("goal create Search -c web")
    repo.typed("task create Box --goal search")

    assert repo.typed("goal pause --json").json["id"] == "goal-2"
    repo("run")

    assert repo.runs == ["backend-1"]


@pytest.fixture
def two_goals(repo):
    """All tasks of goal-1 are done. goal-2 is current and paused, and its task is open."""
    goals = [{"name": "Sign in"}, {"name": "Search", "status": "paused", "current": True}]
    tasks = [{"title": "API", "goal": "goal-1", "status": "completed"}, {"title": "Box", "goal": "goal-2"}]
    repo.commit({TASK_LIST: {"version": 1, "goals": goals, "tasks": tasks}})
    return repo


def listed_goals(repo):
    return {goal["id"]: goal for goal in repo.typed("goal list --json").json["goals"]}


def test_show_and_complete_act_on_the_goal_that_was_switched_to(two_goals):
    two_goals.typed("goal switch 1")
    assert "100%" in two_goals.typed("goal show").stdout

    two_goals.typed("goal complete")

    goals = listed_goals(two_goals)
    assert goals.keys() == {"goal-1", "goal-2"}
    assert goals["goal-1"]["status"] == "completed"
    assert goals["goal-1"]["progress"] == 100
    assert not any(goal["current"] for goal in goals.values())


def test_a_resumed_goal_can_be_archived_with_its_tasks_open(two_goals):
    two_goals.typed("goal resume 2")
    two_goals.typed("goal archive 2")

    goal = listed_goals(two_goals)["goal-2"]
    assert goal["status"] == "archived"
    assert goal["progress"] == 0
    assert not goal["current"]


def test_a_goal_that_gave_no_tasks_is_not_planned_by_every_run(repo):
    repo.planner([])
    repo.typed("goal create --name Nothing")
    assert repo.typed("run --dry-run --json").json["plans_first"] == "goal-1"

    repo("run")
    repo("run")

    assert repo.runs == ["plan"]


def test_a_goal_is_planned_on_request(repo):
    repo.planner([planned("Search")])
    repo.typed("goal create --name 'Find decks' -c web")

    repo.typed("goal plan goal-1")

    assert repo.task()["goal"] == "goal-1"
    assert repo.runs == ["plan"]


def test_a_run_leaves_a_blocked_goal_alone(repo):
    tasks = [{"title": "Search", "goal": "goal-1"}]
    repo.commit({TASK_LIST: {"version": 1, "goals": [{"name": "Find decks", "current": True}], "tasks": tasks}})

    goal = repo.typed("goal block goal-1 --reason 'No design yet' --json").json
    repo("run")

    assert goal["status"] == "blocked"
    assert goal["reason"] == "No design yet"
    assert repo.runs == []
