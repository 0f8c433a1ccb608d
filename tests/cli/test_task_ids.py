"""A task may be named without its component."""

import pytest


@pytest.fixture
def repo(repo):
    repo.add_tasks({"id": "a", "title": "In web"}, {"id": "b", "title": "Only here"})
    repo.add_tasks({"id": "a", "title": "In common"}, component="common")
    return repo


def test_a_bare_id_is_accepted_where_it_is_unambiguous(repo):
    assert repo("task", "show", "b", "--json").json["title"] == "Only here"


def test_an_ambiguous_id_is_refused_with_the_candidates(repo):
    assert "common/a, web/a" in repo("task", "show", "a", code=2).stderr


def test_a_bare_dependency_means_the_task_s_own_component(repo):
    task = repo("task", "create", "New", "-c", "web", "--depends-on", "a", "--json").json
    assert task["dependencies"] == ["a"]
