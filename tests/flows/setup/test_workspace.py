"""The workspace, its projects, and which of them a command uses."""

import pytest

from support.repo import WORKSPACE_CONFIG, toml
from support.screen import DOWN, ENTER, on_terminal


def titles(repo, *args, **options):
    return [task["title"] for task in repo("task", "list", "--json", *args, **options).json["tasks"]]


@pytest.fixture(scope="module")
def two_projects(new_repo):
    """The repository is the project "cards". The current project is "笔记", which has no repository."""
    repo = new_repo()
    repo("project", "create", "cards")
    repo("project", "create", "笔记", "--global")
    repo("task", "create", "Current", cwd=repo.out)
    repo("task", "create", "Here", "-c", "web")
    repo("--project", "笔记", "task", "create", "Named first")
    return repo


def test_inside_a_repository_a_command_uses_that_repository(two_projects):
    assert titles(two_projects) == ["Here"]


def test_a_command_elsewhere_uses_the_current_project_and_the_flag_names_one_anywhere(two_projects):
    assert titles(two_projects, "--project", "笔记") == ["Current", "Named first"]


def test_a_name_that_differs_only_in_case_is_refused(two_projects):
    two_projects("project", "create", "Cards", code=2, cwd=two_projects.out)


def test_status_can_show_all_projects(two_projects):
    projects = two_projects("status", "--all", "--json").json["projects"]
    assert [project["name"] for project in projects] == ["cards", "笔记"]


def test_the_current_project_can_be_picked_on_a_terminal(repo):
    repo.add_tasks("Here")
    repo("project", "create", "cards")
    repo("project", "create", "笔记", "--global")

    on_terminal(repo, "project", "switch", answers=[("cards", DOWN + ENTER)])

    assert titles(repo, cwd=repo.out) == ["Here"]


def test_a_deleted_project_comes_back_with_its_tasks(repo):
    path = repo("project", "create", "笔记", "--global", "--json").json["path"]
    repo("task", "create", "Kept", cwd=repo.out)
    repo("project", "create", "cards")

    repo("project", "delete", "笔记")
    [remaining] = repo("project", "list", "--json").json["projects"]
    assert remaining["current"]

    assert repo("project", "create", "笔记", "--json", cwd=repo.out).json["path"] == path
    assert titles(repo, cwd=repo.out) == ["Kept"]


def test_a_project_s_settings_beat_the_workspace_s(repo):
    defaults = {"agent": {"cli": "cursor", "model": "theirs"}, "limits": {"max_iterations": 1, "max_retries": 9}}
    repo.write({repo.folder / WORKSPACE_CONFIG: toml(defaults)})
    repo.configure(limits={"max_retries": 2})
    repo.add_tasks("First", "Second")
    repo.agent('echo $NIGHTCREW_MODEL > "$OUT/model"')

    repo("run", code=1)

    assert repo.runs == ["web-1", "web-1"]
    assert repo.noted("model") == ["auto"]
