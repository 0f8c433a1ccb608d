"""The branch as a database, and the person's checkout beside it."""

import json

import pytest

from support.repo import HONEST, finish

TASKS = "ai_docs/agent/web/task_list.json"


def test_dirty_files_and_unpushed_commits_are_untouched_and_unpublished(repo):
    repo.add_tasks("Task")
    repo.commit({"web/unpushed.txt": "BUG, and private"}, push=False)
    repo.write({"web/app.txt": "BUG in progress", "web/web-1.txt": "mine", "backend/staged.txt": "staged"})
    repo.git("add", "backend/staged.txt")
    before = repo.git("rev-parse", "HEAD"), repo.git("status", "--porcelain"), repo.git("diff", "HEAD")

    assert "Your checkout stays where it is" in repo("run").stderr

    assert (repo.git("rev-parse", "HEAD"), repo.git("status", "--porcelain"), repo.git("diff", "HEAD")) == before
    assert (repo.root / "web/web-1.txt").read_text() == "mine"
    assert repo.landings == ["web/web-1"]
    assert not {"private", "progress", "staged", "mine"} & set(repo.published("log", "--all", "-p").split())


def test_the_checkout_is_brought_forward_around_dirty_files(repo):
    repo.add_tasks("Task")
    repo.write({"backend/app.txt": "dirty"})
    repo("run")
    assert (repo.git("rev-parse", "HEAD"), repo.git("status", "--porcelain")) == (repo.tip, " M backend/app.txt")


def test_an_ignored_file_is_never_overwritten(repo):
    repo.add_tasks("Task")
    repo.write({".git/info/exclude": "", "web/notes.ignored": "mine"})
    repo.agent("echo '!notes.ignored' > web/.gitignore; echo theirs > web/notes.ignored")
    repo("run")
    assert (repo.file("web/notes.ignored"), (repo.root / "web/notes.ignored").read_text()) == ("theirs", "mine")


def test_a_feature_branch_does_not_fork_the_database(repo):
    repo.git("switch", "-qc", "feature")
    repo.commit({"web/feature.txt": "unfinished"}, push=False)
    head = repo.git("rev-parse", "HEAD")

    repo("task", "create", "Task", "-c", "web")
    repo("run")

    assert repo.landings == ["web/web-1"]
    assert "web/feature.txt" not in repo.files()
    assert (repo.git("rev-parse", "HEAD"), repo.git("status", "--porcelain")) == (head, "")
    assert repo("task", "list", "--json").json["tasks"][0]["status"] == "completed"


@pytest.mark.parametrize("branch", ["main", "feature"])
def test_a_depth_one_clone(repo, branch):
    repo.git("push", "-q", "origin", "main:feature")
    repo.add_tasks("First", "Second")
    repo.clone("shallow", "--depth=1", f"--branch={branch}")("run")
    assert repo.landings == ["web/web-1", "web/web-2"]


def test_with_no_remote(local_repo):
    local_repo("task", "create", "Task", "-c", "web")
    local_repo("run")
    assert (local_repo.landings, local_repo.git("status", "--porcelain")) == (["web/web-1"], "")


def test_local_pushes_nothing_and_then_holds_up_a_remote_run(repo):
    repo.add_tasks("Task")
    tip = repo.tip

    repo("run", "--local")

    assert (repo.root / "web/web-1.txt").exists()
    assert "not pushed" in repo("run", code=2).stderr
    assert (repo.tip, repo.runs) == (tip, ["web-1"])


def test_a_file_in_the_way_of_a_local_landing_costs_nothing(local_repo):
    repo = local_repo
    repo.add_tasks("Task")
    repo.write({"web/web-1.txt": "mine"})

    assert "web/web-1.txt" in repo("run", code=2).stderr
    assert (repo.task()["attempts"], (repo.root / "web/web-1.txt").read_text()) == (0, "mine")

    (repo.root / "web/web-1.txt").unlink()
    repo("run")
    assert (repo.landings, repo.runs) == (["web/web-1"], ["web-1"])


@pytest.mark.parametrize("fixture", ["repo", "local_repo"])
def test_a_hand_written_task_list_is_adopted_once(request, fixture):
    repo = request.getfixturevalue(fixture)
    listed = {"owner": "us", "tasks": [{"title": "Only a title", "ticket": {"id": 7}}]}
    repo.write({TASKS: "\ufeff" + json.dumps(listed, indent=1).replace("\n", "\r\n")})
    assert "Only a title" in repo("task", "list").stdout

    repo("run")
    repo("run")

    assert (repo.runs, repo.git("status", "--porcelain")) == (["web-1"], "")
    assert (json.loads(repo.file(TASKS))["owner"], repo.task()["ticket"]) == ("us", {"id": 7})
    assert repo.published("log", "--format=%s", "main").count("adopt") == 1


def test_an_edit_to_a_file_that_the_tip_changed_too_stops_the_command(repo):
    repo.add_tasks("Task")
    repo.clone("other")("task", "create", "Theirs", "-c", "web")
    repo.write({TASKS: {"tasks": [{"title": "Mine"}]}})
    tip = repo.tip

    assert TASKS in repo("run", code=2).stderr
    assert repo.tip == tip
    assert "Mine" in (repo.root / TASKS).read_text()


def test_the_branch_is_never_created_on_the_remote(repo):
    repo.configure(branch="develop")
    assert "never creates it" in repo("task", "create", "Task", "-c", "web", code=2).stderr
    assert repo.published("branch", "--format=%(refname:short)") == "main"


def test_reading_needs_no_network(repo):
    repo.add_tasks("Task")
    repo.remote.rename(repo.folder / "away")
    for command in (["status"], ["task", "list"], ["task", "show", "web-1"], ["run", "--dry-run"]):
        assert "web" in repo(*command).stdout


def test_twelve_writers_at_once_from_three_clones(repo):
    clones = [repo, repo.clone("second"), repo.clone("third")]
    writers = [clones[n % 3].start("task", "create", f"Task {n}", "-c", "web") for n in range(12)]
    for writer in writers:
        finish(writer)
    assert sorted(task["title"] for task in repo.tasks().values()) == sorted(f"Task {n}" for n in range(12))


@pytest.mark.parametrize(
    ("theirs", "gate_runs", "agent_runs"),
    [({"backend/new.txt": "fine"}, 2, 1), ({"common/new.txt": "fine"}, 3, 1), ({"web/web-1.txt": "theirs\n"}, 3, 2)],
    ids=["unrelated", "related", "conflict"],
)
def test_when_the_tip_moves_under_the_agent(repo, theirs, gate_runs, agent_runs):
    repo.add_tasks("Task")
    repo.configure(web={"test": f"echo >> {repo.out}/gates"})
    other = repo.clone("other")
    other.commit(theirs, push=False)
    push = f"git -C {other.root} -c user.name=a -c user.email=a@b pull -qr --autostash; git -C {other.root} push -q"
    repo.agent(f"{HONEST}; grep -q conflict $PROMPT || {{ {push}; }}")

    repo("run")

    assert {*theirs, "web/web-1.txt"} <= repo.files()
    assert repo.file("web/web-1.txt") == "done"
    assert ((repo.out / "gates").read_text().count("\n"), len(repo.runs)) == (gate_runs, agent_runs)


def test_an_emptied_task_list_wipes_nothing(repo):
    repo.add_tasks("Keep me")
    repo.write({"ai_docs/agent/web/task_list.json": ""})
    assert "is empty" in repo("run", code=2).stderr
    assert list(repo.tasks()) == ["web-1"]


def test_a_misspelt_key_of_a_task_is_pointed_out(repo):
    repo.add_tasks({"title": "One", "verfy": "false", "depends_on": [], "colour": "red"})
    said = repo("run", "--dry-run").stderr
    assert ('"verify"?' in said, '"dependencies"?' in said, "colour" in said) == (True, True, False)
