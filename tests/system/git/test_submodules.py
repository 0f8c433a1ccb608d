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
