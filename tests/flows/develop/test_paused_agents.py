"""A task whose agent is paused never keeps another component's task from running."""

import pytest

from support.repo import HONEST

QUOTA = "echo 'Usage limit reached. Try again in 3 hours.' >&2; exit 75"


@pytest.fixture
def project(repo):
    """`web` has the most urgent task, and a model of its own whose quota is spent."""
    repo.configure(web={"agent": {"model": "dry"}}, limits={"run_timeout": "1m"})
    repo.agent(f"test $NIGHTCREW_COMPONENT != web || {{ {QUOTA}; }}; {HONEST}")
    repo.add_tasks({"title": "Urgent", "priority": "P0"})
    repo.add_tasks("Ready", {"title": "Later", "dependencies": ["backend-1"]}, component="backend")
    return repo


def test_the_last_place_of_a_run_goes_to_a_task_that_can_start(project):
    project("run", "web", code=3)

    project("run", "--max-iterations=1")

    assert project.landings == ["backend/backend-1"]
    assert project.runs == ["web-1", "backend-1"]


def test_a_quota_that_runs_out_during_the_run_leaves_its_place_to_another_task(project):
    run = project("run", "--max-iterations=1", code=3)

    assert project.landings == ["backend/backend-1"]
    assert project.task("web-1")["attempts"] == 0
    assert "Usage limit reached" in run.stderr


def test_a_worker_that_finds_only_paused_tasks_does_not_stop_the_others(project):
    project("run", "web", code=3)

    project("run", "--jobs=3", code=3)

    assert project.landings == ["backend/backend-1", "backend/backend-2"]


def test_the_gates_of_a_paused_task_are_not_tried(project):
    project("run", "web", code=3)
    project.configure(web={"test": "no-such-program"})

    project("run", code=3)

    assert project.landings == ["backend/backend-1", "backend/backend-2"]


def test_no_coding_agent_is_paid_while_the_reviewer_is_paused(repo):
    repo.configure(review={"model": "dry"})
    repo.agent(f"test $NIGHTCREW_ROLE != review || {{ {QUOTA}; }}; {HONEST}")
    repo.add_tasks("First", "Second")

    repo("run", code=3)

    assert repo.runs == ["web-1", "web-1"]
    assert repo.task("web-1")["status"] == "pending_test"
