"""`nightcrew git` ties a commit to a task, and `nightcrew records` looks from tasks to files and back."""

from types import SimpleNamespace

import pytest


@pytest.fixture(scope="module")
def recorded(new_repo):
    """An agent has done web-1. A person has recorded for web-2 a commit on main, and an empty one on a branch."""
    repo = new_repo()
    repo.add_tasks("By an agent", {"title": "By hand", "assignee": "Ada"})
    repo.commit({"web/登录 page.txt": "a\nb\n"})
    # This puts a commit of nightcrew's own on top of the person's.
    repo.typed("task edit 2 --priority P0")
    on_main = repo.typed("git --feature feature_002")
    repo("run")
    repo.git("checkout", "-qb", "feature/web-2-more")
    repo.git("commit", "-q", "--allow-empty", "-m", "More\n\nTask: web-2")
    on_branch = repo.typed("git --task 2 --commit HEAD")
    return SimpleNamespace(repo=repo, on_main=on_main, on_branch=on_branch)


def test_only_a_branch_that_does_not_follow_the_pattern_gets_a_warning(recorded):
    assert "does not follow branch_pattern" in recorded.on_main.stderr
    assert recorded.on_branch.stderr == ""


def test_a_task_leads_to_its_commits_and_their_files(recorded):
    records = recorded.repo.typed("records --task 2 --json").json["records"]
    assert sorted(len(record["files"]) for record in records) == [0, 1]


def test_a_file_named_from_a_subfolder_leads_to_its_task(recorded):
    repo = recorded.repo
    [record] = repo.typed("records --file web-1.txt --json", cwd=repo.root / "web").json["records"]
    assert record["task"] == "web-1"


def test_the_detailed_format_counts_the_lines_of_each_file(recorded):
    assert "+2  -0  web/登录 page.txt" in recorded.repo.typed("records --file web --format detail").stdout
