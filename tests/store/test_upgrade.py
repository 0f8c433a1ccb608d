"""State in format 0 is migrated in one commit, which can be undone."""

import json

import pytest

TASK_LIST = "ai_docs/agent/web/task_list.json"
FORMAT_0 = json.dumps([{"Title": "A", "Status": "Done", "mine": 1}])


@pytest.fixture
def repo(repo):
    repo.commit({TASK_LIST: FORMAT_0})
    return repo


def test_version_names_the_old_format(repo):
    assert repo("version", "--json").json["data_format"] == 0


def test_the_upgrade_is_one_commit_on_its_backup(repo):
    before = repo.tip

    upgrade = repo("upgrade", "--json").json

    assert upgrade["backup"] == before
    assert repo.published("rev-parse", "main^") == before


def test_the_upgrade_tidies_known_keys_and_keeps_the_others(repo):
    repo("upgrade")

    assert json.loads(repo.file(TASK_LIST))["version"] == 1
    assert repo.task()["status"] == "completed"
    assert repo.task()["mine"] == 1


def test_a_rollback_restores_the_old_file(repo):
    repo("upgrade")

    repo("rollback")

    assert repo.file(TASK_LIST) == FORMAT_0


def test_any_write_upgrades_first_even_after_a_rollback(repo):
    repo("upgrade")
    repo("rollback")

    paused = repo("pause", "backend")

    assert "Upgraded" in paused.stderr
    assert repo("version", "--json").json["data_format"] == 1


def test_a_failed_migration_changes_nothing(repo):
    repo.commit({"ai_docs/agent/backend/task_list.json": [{"title": "B", "status": "odd"}]})
    tip = repo.tip

    refused = repo("upgrade", code=2)

    assert "backend/task_list.json" in refused.stderr
    assert repo.tip == tip
