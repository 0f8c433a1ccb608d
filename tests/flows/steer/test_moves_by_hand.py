"""A person moves a task from status to status, or has the gates decide."""

from contextlib import suppress
from datetime import UTC, datetime
from itertools import product
from types import SimpleNamespace

import pytest

from nightcrew.errors import NeedsPerson
from nightcrew.model.moves import move_by_hand
from nightcrew.model.state import State
from nightcrew.model.task import Status, Task

LEGAL_MOVES = [
    ("pending", "in_progress"),
    ("pending", "skipped"),
    ("in_progress", "blocked"),
    ("in_progress", "pending_test"),
    ("blocked", "in_progress"),
    ("pending_test", "completed"),
    ("pending_test", "test_failed"),
    ("test_failed", "in_progress"),
]


def status_after_move(old, new):
    state = State({}, datetime.now(UTC), "Ada")
    ref = state.add("web", Task(title="Task", status=old))
    with suppress(NeedsPerson):
        move_by_hand(state, ref, new, "")
    return state[ref].status


def test_only_the_legal_moves_can_be_made_by_hand():
    for old, new in product(Status, Status):
        expected = new if (old, new) in LEGAL_MOVES else old
        assert status_after_move(old, new) == expected, f"from {old} to {new}"


def test_statuses_lists_the_legal_moves(repo):
    listed = []
    for row in repo("statuses", "--json").json["statuses"]:
        listed += [(row["status"], target) for target in row["moves"]]
    assert sorted(listed) == sorted(LEGAL_MOVES)


def test_a_refused_move_names_the_legal_ones(repo):
    repo.add_tasks({"title": "Mine", "status": "in_progress"})
    assert "blocked, pending_test" in repo.typed("task status 1 --set completed", code=2).stderr


@pytest.fixture(scope="module")
def completed(new_repo):
    """Ada has completed one task by hand, and an agent has done another."""
    repo = new_repo()
    repo.git("config", "user.name", "Ada")
    repo.add_tasks({"title": "Mine", "status": "in_progress"}, "An agent's")
    repo.typed("task status 1 --set 'Pending Test'")
    output = repo.typed("feature status feature_001 --set done")
    repo("run")
    return SimpleNamespace(repo=repo, output=output)


def test_a_task_that_was_completed_by_hand_is_shown_as_such(completed):
    assert "completed by hand, 100%" in completed.output.stdout


def test_the_history_records_a_move_by_hand(completed):
    command = "logs --action status_change --operator ada --feature 1 --limit 1 --json"

    [event] = completed.repo.typed(command).json["logs"]

    assert event["old_status"] == "pending_test"
    assert event["new_status"] == "completed"
    assert event["details"] == {"by_hand": True}


def test_logs_shows_a_move_as_an_arrow(completed):
    assert "pending_test → completed" in completed.repo("logs").stdout


def test_stats_counts_work_by_hand_apart_from_the_agent_s(completed):
    stats = completed.repo("stats", "--json").json
    assert stats["counts"]["completed"] == 2
    assert stats["grades"]["by_hand"] == 1
    assert stats["grades"]["checked"] == 1
    assert stats["first_try"] == {"landed": 1, "of": 1, "rate": 1}


def test_verify_refuses_a_task_that_nobody_has_worked_on(repo):
    repo.add_tasks("Not written")
    repo.typed("task verify web-1", code=2)


def test_verify_does_not_count_uncommitted_work(repo):
    repo.add_tasks({"title": "Mine", "status": "pending_test", "verify": "test -f mine.txt"})
    repo.write({"web/mine.txt": "done"})

    assert "They are not checked" in repo.typed("task verify web-1", code=1).stderr

    assert repo.task()["status"] == "test_failed"


def test_verify_completes_a_task_whose_gates_now_pass(repo):
    repo.add_tasks({"title": "Mine", "status": "test_failed", "verify": "test -f mine.txt"})
    repo.commit({"web/mine.txt": "done"})

    task = repo.typed("task verify web-1 --json").json

    assert task["status"] == "completed"
    assert [gate["gate"] for gate in task["evidence"]["gates"]] == ["test", "verify"]
