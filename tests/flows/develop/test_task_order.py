"""Which tasks a run takes, and in which order."""

import pytest

from support.repo import TASK_LIST, ids


@pytest.fixture
def priorities(repo):
    repo.add_tasks("Unrelated", {"title": "Needed", "priority": "P3"}, component="common")
    repo.add_tasks("Elsewhere", component="backend")
    repo.add_tasks(
        {"title": "Low", "priority": "low"},
        {"title": "High", "priority": "high", "status": "Pending"},
        {"title": "Urgent", "priority": "P0", "dependencies": ["common/common-2"]},
    )
    return repo


def test_a_dry_run_changes_nothing_and_shows_a_prerequisite_as_urgent_as_what_waits(priorities):
    tip = priorities.tip

    preview = priorities("run", "web", "--dry-run", "--json").json

    assert ids(preview["tasks"]) == ["common-2", "web-3", "web-2", "web-1"]
    assert priorities.tip == tip
    assert priorities.runs == []


def test_a_run_goes_by_priority_until_max_iterations(priorities):
    summary = priorities("run", "web", "--json", MAX_ITERATIONS="3", MAX_RETRIES="").json

    assert priorities.runs == ["common-2", "web-3", "web-2"]
    assert ids(summary["landed"]) == priorities.runs
    assert ids(summary["waiting"]) == ["web-1"]


@pytest.fixture
def goals(repo):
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
    repo.commit({TASK_LIST: {"version": 1, "goals": goals, "tasks": tasks}})
    return repo


def test_begun_work_comes_first_then_the_current_goal_then_priority(goals):
    preview = goals.typed("run --dry-run --json").json
    assert ids(preview["tasks"]) == ["web-5", "web-4", "web-3", "web-2", "web-1"]


def test_a_run_can_be_narrowed_to_a_goal(goals):
    goals.typed("run --goal Big")
    assert goals.runs == ["web-2"]


def test_a_run_can_be_narrowed_to_a_task(goals):
    goals.typed("run --task 1")
    assert goals.runs == ["web-1"]


def test_a_person_s_task_is_left_alone_even_when_it_is_named(goals):
    assert "assigned to Ada" in goals.typed("run --task 7").stdout
    assert goals.runs == []
