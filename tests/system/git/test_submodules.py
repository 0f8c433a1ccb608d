"""The agent and the gates find the project's submodules filled in."""

import pytest

from support.repo import HONEST, Repo


@pytest.fixture
def project(repo):
    """`web` needs a file of the submodule `web/lib`, whose URL is relative."""
    library = Repo(repo.folder, "library").create({"lib.txt": "from the library\n"}, remote=False)
    library.git("clone", "-q", "--bare", ".", str(repo.folder / "library.git"))
    repo.git("config", "--global", "protocol.file.allow", "always")
    repo.git("submodule", "add", "-q", "../library.git", "web/lib")
    repo.git("commit", "-qm", "Add the library")
    repo.configure(web={"test": "grep -q library lib/lib.txt"})
    repo.agent(f"grep -q library web/lib/lib.txt && {HONEST}")
    repo.add_tasks("Use the library")
    return repo


def test_a_submodule_comes_from_the_users_copy(project):
    (project.folder / "library.git").rename(project.folder / "gone.git")

    project("run")

    assert project.landings == ["web/web-1"]


def test_a_submodule_that_the_clone_lacks_is_fetched(project):
    project.clone("runner")("run")

    assert project.landings == ["web/web-1"]


def test_a_submodule_that_cannot_be_fetched_stops_the_run_before_any_agent(project):
    (project.folder / "library.git").rename(project.folder / "gone.git")

    run = project.clone("runner")("run", code=2)

    assert "The submodule web/lib could not be fetched" in run.stderr
    assert project.runs == []


@pytest.mark.parametrize("edit", ["echo more >> web/lib/lib.txt", "echo new > web/lib/new.txt"])
def test_a_task_whose_other_half_is_in_a_submodule_does_not_complete(project, edit):
    project.agent(f"{HONEST}; test $NIGHTCREW_ATTEMPT != 1 || {edit}")

    project("run", code=1)

    assert "inside a submodule" in project.prompt(2)
    assert project.landings == []
    assert "web/web-1.txt" in project.files(project.task()["kept_branch"])


def test_what_setup_builds_inside_a_submodule_is_not_the_agents(project):
    project.configure(web={"setup": "echo built > lib/lib.o"})

    project("run")

    assert project.landings == ["web/web-1"]
