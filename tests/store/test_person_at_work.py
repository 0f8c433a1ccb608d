"""The checkout is brought forward only where that takes nothing from the person who works in it."""

import json
import subprocess
from contextlib import contextmanager

import pytest

from support.repo import GIT, until, wait_for

STAYS = "Your checkout stays where it is"


def push_from_elsewhere(repo, files):
    other = repo.clone("other")
    other.commit(files)
    return other.git("rev-parse", "HEAD")


def create_task(repo, **options):
    return repo("task", "create", "Task", "-c", "web", **options)


@contextmanager
def committing(repo, *options):
    """Hold a commit in its editor, and check afterwards that it went through."""
    editor = f'OUT={repo.out}; touch "$OUT/editing"; {until("saved")}; echo Mine >'
    identity = ["-c", "user.name=Ada", "-c", "user.email=ada@example.com"]
    command = [GIT, *identity, "commit", "-q", *options]
    with subprocess.Popen(command, cwd=repo.root / "web", env=repo.env | {"GIT_EDITOR": editor}) as commit:
        try:
            wait_for((repo.out / "editing").exists)
            yield
        finally:
            (repo.out / "saved").touch()
    assert commit.returncode == 0


def leave_killed_fast_forward(repo, files, written):
    target = push_from_elsewhere(repo, files)
    repo.git("fetch", "-q")
    journal = {"from": repo.git("rev-parse", "HEAD"), "to": target, "branch": "main", "orig_head": ""}
    repo.write({".git/nightcrew/fast-forward.json": json.dumps(journal), ".git/index.lock": "", **written})


def test_a_moved_file_is_not_brought_back(repo):
    push_from_elsewhere(repo, {"web/app.txt": "theirs"})
    (repo.root / "web/app.txt").rename(repo.root / "web/moved.txt")

    assert "moved or deleted web/app.txt" in create_task(repo).stderr

    assert not (repo.root / "web/app.txt").exists()


def test_a_file_outside_a_sparse_checkout_is_not_taken_for_deleted(repo):
    push_from_elsewhere(repo, {"backend/app.txt": "theirs"})
    repo.git("sparse-checkout", "set", "web", "common", "ai_docs")

    create_task(repo)

    assert repo.git("rev-parse", "HEAD") == repo.tip


def test_orig_head_stays_as_it_was(repo):
    repo.commit({"web/undone.txt": "mine"}, push=False)
    undone = repo.git("rev-parse", "HEAD")
    repo.git("reset", "-q", "--hard", "HEAD^")

    create_task(repo)

    assert repo.git("rev-parse", "HEAD") == repo.tip
    assert repo.git("rev-parse", "ORIG_HEAD") == undone


def test_no_orig_head_is_made(local_repo):
    create_task(local_repo)
    assert not (local_repo.root / ".git/ORIG_HEAD").exists()


@pytest.mark.parametrize("option", ["--allow-empty", "--all"])
def test_the_branch_stays_while_a_commit_is_written(repo, option):
    repo.write({"web/app.txt": "mine"})
    with committing(repo, option):
        assert STAYS in create_task(repo).stderr


def test_a_post_commit_hook_may_call_nightcrew(local_repo):
    local_repo.write({".git/hooks/post-commit": "#!/bin/sh\nnightcrew task create Task -c web\n"})
    (local_repo.root / ".git/hooks/post-commit").chmod(0o755)

    local_repo.commit({"web/app.txt": "mine"})

    assert list(local_repo.tasks()) == ["web-1"]


def test_the_branch_stays_during_a_bisect(repo):
    repo.git("bisect", "start")
    assert "a bisect is under way" in create_task(repo).stderr


def test_a_local_branch_stays_while_it_is_rebased(local_repo):
    repo = local_repo
    repo.configure(branch="main")
    repo.git("commit", "-qam", "Name the branch")
    repo.commit({"web/app.txt": "mine"})
    repo.git("-c", "sequence.editor=echo break >>", "rebase", "-qi", "HEAD^")
    tip = repo.tip

    assert "a rebase is under way" in create_task(repo, code=2).stderr

    assert repo.tip == tip


@pytest.mark.slow
def test_a_local_landing_waits_for_a_merge_at_no_cost(local_repo):
    repo = local_repo
    repo.add_tasks("Task")
    merge_head = repo.root / ".git/MERGE_HEAD"
    repo.agent(f"echo done > web/done.txt; git rev-parse HEAD > {merge_head}")

    assert "a merge is under way" in repo("run", code=2).stderr
    merge_head.unlink()
    repo("run")

    assert repo.landings == ["web/web-1"]
    assert repo.runs == ["web-1"]
    assert repo.task()["attempts"] == 1


def test_a_killed_fast_forward_is_finished(repo):
    files = {"backend/app.txt": "theirs", "common/app.txt": "theirs", "web/app.txt": "theirs"}
    leave_killed_fast_forward(repo, files, {"backend/app.txt": "theirs", "common/app.txt": ""})

    create_task(repo)

    assert repo.git("rev-parse", "HEAD") == repo.tip
    assert repo.git("status", "--porcelain") == ""


def test_a_killed_fast_forward_gives_way_to_a_later_deletion(repo):
    files = {"backend/new.txt": "theirs", "common/app.txt": "theirs", "web/app.txt": "theirs"}
    leave_killed_fast_forward(repo, files, {"backend/new.txt": "theirs"})
    (repo.root / "web/app.txt").unlink()

    create_task(repo)

    assert repo.git("status", "--porcelain") == " D web/app.txt"


@pytest.mark.slow
def test_the_lock_of_a_running_commit_is_not_taken_for_a_killed_fast_forwards(repo):
    leave_killed_fast_forward(repo, {"backend/app.txt": "theirs"}, {"web/app.txt": "mine"})
    (repo.root / ".git/index.lock").unlink()

    with committing(repo, "--all"):
        create_task(repo, code=2)
        assert (repo.root / ".git/index.lock").exists()
