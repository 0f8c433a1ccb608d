"""`nightcrew clean`"""

import os

import pytest

from support.repo import HONEST

pytestmark = pytest.mark.slow


def test_clean_removes_what_is_spent_and_nothing_else(repo):
    repo.add_tasks("Lands at last", "Stays failed")
    repo.agent('echo BUG > "web/$NIGHTCREW_TASK.txt"')
    repo("run", code=1, MAX_RETRIES="1")
    spent = repo.task("web-1")["kept_branch"]
    wanted = repo.task("web-2")["kept_branch"]
    repo.agent(HONEST)
    repo("task", "retry", "web-1")
    repo("run")

    preview = repo("clean", "--dry-run", "--json").json
    assert len(preview["clones"]) == 2
    assert preview["logs"] == []
    assert preview["branches"] == [spent]
    assert all(map(os.path.exists, preview["clones"]))
    removed = repo("clean", "--older-than", "0", "--json").json

    assert len(removed["logs"]) == 2
    assert not any(map(os.path.exists, removed["clones"] + removed["logs"]))
    assert repo.published("branch", "--list", "nightcrew/*").split() == [wanted]


def test_clean_leaves_a_branch_that_a_person_has_committed_to(repo):
    repo.add_tasks("Task")
    repo.agent("echo BUG > web/web-1.txt")
    repo("run", code=1, MAX_RETRIES="1")
    branch = repo.task()["kept_branch"]
    repo.git("checkout", "-q", branch)
    repo.commit({"web/mine.txt": "mine"}, push=False)
    repo.git("checkout", "-q", "main")
    repo.agent(HONEST)
    repo("task", "retry", "web-1")
    repo("run")

    assert repo("clean", "--json").json["branches"] == []
    assert repo.git("show", f"{branch}:web/mine.txt") == "mine"
