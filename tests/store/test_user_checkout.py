"""A run beside a person's checkout: what it leaves alone, and what it brings forward."""

import json

import pytest

from support.repo import TASK_LIST


def state_of_checkout(repo):
    return {
        "head": repo.git("rev-parse", "HEAD"),
        "status": repo.git("status", "--porcelain"),
        "diff": repo.git("diff", "HEAD"),
    }


def test_dirty_files_and_unpushed_commits_are_untouched_and_unpublished(repo):
    repo.add_tasks("Task")
    repo.commit({"web/unpushed.txt": "BUG, and private"}, push=False)
    repo.write({"web/app.txt": "BUG in progress", "web/web-1.txt": "mine", "backend/staged.txt": "staged"})
    repo.git("add", "backend/staged.txt")
    before = state_of_checkout(repo)

    assert "Your checkout stays where it is" in repo("run").stderr

    assert state_of_checkout(repo) == before
    assert (repo.root / "web/web-1.txt").read_text() == "mine"
    assert repo.landings == ["web/web-1"]
    assert not {"private", "progress", "staged", "mine"} & set(repo.published("log", "--all", "-p").split())


def test_the_checkout_is_brought_forward_around_dirty_files(repo):
    repo.add_tasks("Task")
    repo.write({"backend/app.txt": "dirty"})

    repo("run")

    assert repo.git("rev-parse", "HEAD") == repo.tip
    assert repo.git("status", "--porcelain") == " M backend/app.txt"


def test_an_ignored_file_is_never_overwritten(repo):
    repo.add_tasks("Task")
    repo.write({".git/info/exclude": "", "web/notes.ignored": "mine"})
    repo.agent("echo '!notes.ignored' > web/.gitignore; echo theirs > web/notes.ignored")

    repo("run")

    assert repo.file("web/notes.ignored") == "theirs"
    assert (repo.root / "web/notes.ignored").read_text() == "mine"


def test_a_feature_branch_does_not_fork_the_database(repo):
    repo.git("switch", "-qc", "feature")
    repo.commit({"web/feature.txt": "unfinished"}, push=False)
    before = state_of_checkout(repo)

    repo("task", "create", "Task", "-c", "web")
    repo("run")

    assert repo.landings == ["web/web-1"]
    assert "web/feature.txt" not in repo.files()
    assert state_of_checkout(repo) == before
    assert repo("task", "list", "--json").json["tasks"][0]["status"] == "completed"


def test_a_file_in_the_way_of_a_local_landing_costs_nothing(local_repo):
    repo = local_repo
    repo.add_tasks("Task")
    repo.write({"web/web-1.txt": "mine"})

    assert "web/web-1.txt" in repo("run", code=2).stderr
    assert repo.task()["attempts"] == 0
    assert (repo.root / "web/web-1.txt").read_text() == "mine"

    (repo.root / "web/web-1.txt").unlink()
    repo("run")
    assert repo.landings == ["web/web-1"]
    assert repo.runs == ["web-1"]


@pytest.mark.parametrize("fixture", ["repo", "local_repo"])
def test_a_hand_written_task_list_is_adopted_once_with_its_unknown_keys(request, fixture):
    repo = request.getfixturevalue(fixture)
    task_list = {"owner": "us", "tasks": [{"title": "Only a title", "ticket": {"id": 7}}]}
    repo.write({TASK_LIST: "\ufeff" + json.dumps(task_list, indent=1).replace("\n", "\r\n")})
    assert "Only a title" in repo("task", "list").stdout

    repo("run")
    repo("run")

    assert repo.runs == ["web-1"]
    assert repo.git("status", "--porcelain") == ""
    assert json.loads(repo.file(TASK_LIST))["owner"] == "us"
    assert repo.task()["ticket"] == {"id": 7}
    assert repo.published("log", "--format=%s", "main").count("adopt") == 1


def test_an_edit_to_a_file_that_the_tip_changed_too_stops_the_command(repo):
    repo.add_tasks("Task")
    repo.clone("other")("task", "create", "Theirs", "-c", "web")
    repo.write({TASK_LIST: {"tasks": [{"title": "Mine"}]}})
    tip = repo.tip

    assert TASK_LIST in repo("run", code=2).stderr

    assert repo.tip == tip
    assert "Mine" in (repo.root / TASK_LIST).read_text()


def test_an_emptied_task_list_wipes_nothing(repo):
    repo.add_tasks("Keep me")
    repo.write({TASK_LIST: ""})
    assert "is empty" in repo("run", code=2).stderr
    assert list(repo.tasks()) == ["web-1"]
