"""The branch as a database: with a remote, without one, and with a branch of its own for the state."""

import pytest

from support.repo import STATE_BRANCH, finish


@pytest.mark.parametrize("branch", ["main", "feature"])
def test_a_clone_of_depth_one_can_land_work(repo, branch):
    repo.git("push", "-q", "origin", "main:feature")
    repo.add_tasks("First", "Second")

    repo.clone("shallow", "--depth=1", f"--branch={branch}")("run")

    assert repo.landings == ["web/web-1", "web/web-2"]


def test_with_no_remote_work_lands_in_the_checkout(local_repo):
    local_repo("task", "create", "Task", "-c", "web")
    local_repo("run")

    assert local_repo.landings == ["web/web-1"]
    assert local_repo.git("status", "--porcelain") == ""


def test_local_pushes_nothing_and_then_holds_up_a_remote_run(repo):
    repo.add_tasks("Task")
    tip = repo.tip

    repo("run", "--local")

    assert (repo.root / "web/web-1.txt").exists()
    assert "not pushed" in repo("run", code=2).stderr
    assert repo.tip == tip
    assert repo.runs == ["web-1"]


def test_the_branch_is_never_created_on_the_remote(repo):
    repo.configure(branch="develop")
    assert "never creates it" in repo("task", "create", "Task", "-c", "web", code=2).stderr
    assert repo.published("branch", "--format=%(refname:short)") == "main"


@pytest.mark.parametrize("command", ["status", "task list", "task show web-1", "run --dry-run"])
def test_reading_needs_no_network(repo, command):
    repo.add_tasks("Task")
    repo.remote.rename(repo.folder / "away")
    assert "web" in repo.typed(command).stdout


def test_a_protected_branch_gets_advice(repo):
    repo.add_tasks("Add search")
    repo.protect_main()

    advice = repo("run", code=2).stderr

    assert 'landing = "pull_request"' in advice
    assert "state_branch" in advice
    assert repo.runs == []


def test_a_state_branch_keeps_main_for_code_and_a_shallow_clone_finds_it(repo):
    repo.add_tasks("Add search")
    repo.configure(state_branch=STATE_BRANCH)
    before = repo.tip

    repo("run")
    repo.clone("ci", "--depth=1")("run")

    assert repo.published("log", "--format=%s", f"{before}..main") == "Add search"
    assert repo.statuses(branch=STATE_BRANCH) == ["completed"]
    assert repo.runs == ["web-1"]


@pytest.mark.slow
def test_twelve_writers_at_once_from_three_clones_lose_nothing(repo):
    clones = [repo, repo.clone("second"), repo.clone("third")]
    titles = [f"Task {number}" for number in range(12)]

    writers = [clones[number % 3].start("task", "create", title, "-c", "web") for number, title in enumerate(titles)]
    for writer in writers:
        finish(writer)

    assert sorted(task["title"] for task in repo.tasks().values()) == sorted(titles)
