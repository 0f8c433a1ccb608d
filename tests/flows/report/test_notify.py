"""The `notify` command hears of what needs a person, and of the end of a run."""

import json

import pytest

from support.repo import HONEST

HOSTILE = "Bad <!channel> $(touch x)"


def record_notices(repo):
    repo.configure(notify=f"cat >> {repo.out}/notices")


def notices(repo):
    return [json.loads(line) for line in (repo.out / "notices").read_text().splitlines()]


@pytest.fixture(scope="module")
def notices_of_a_run(new_repo):
    """A run has landed one task, and has given up on another."""
    repo = new_repo()
    record_notices(repo)
    repo.configure(limits={"max_retries": 1})
    repo.agent(f"{HONEST}; [ $NIGHTCREW_TASK = web-1 ] || echo BUG > web/app.txt")
    repo.add_tasks("Good", HOSTILE)
    repo("run", code=1)
    return notices(repo)


def test_notify_hears_of_a_stuck_task_in_a_text_that_mentions_nobody(notices_of_a_run):
    stuck, _ = notices_of_a_run
    assert stuck["event"] == "needs_person"
    assert stuck["task"]["title"] == HOSTILE
    assert "<!channel>" not in stuck["text"]


def test_notify_hears_how_the_run_ended(notices_of_a_run):
    _, ended = notices_of_a_run
    assert ended["event"] == "run_ended"
    assert ended["exit_code"] == 1
    assert [task["id"] for task in ended["landed"]] == ["web-1"]
    assert [task["id"] for task in ended["not_landed"]] == ["web-2"]


def test_notify_hears_of_red_tests_and_not_of_green_ones(repo):
    record_notices(repo)

    repo("test", "web")
    repo.commit({"web/app.txt": "BUG"})
    repo("test", "web", code=1)

    [notice] = notices(repo)
    assert notice["event"] == "needs_person"
    assert "web is red" in notice["text"]


def test_a_failing_notify_only_warns_and_shows_no_secret(repo):
    repo.configure(notify='echo "no such host: $HOOK"; exit 6')
    repo.add_tasks("One")

    text = repo("run", HOOK="https://chat.invalid/T0123/abcdef").text

    assert "`notify` failed: exit code 6" in text
    assert "abcdef" not in text
    assert repo.landings == ["web/web-1"]


def test_notify_gets_no_secret(repo):
    record_notices(repo)
    repo.configure(agent={"pass_env": ["DB_PASSWORD"]})
    repo.agent("""answer "{\\"blocked\\": \\"$DB_PASSWORD fails\\"}" """)
    repo.add_tasks("Log in")

    repo("run", DB_PASSWORD="Sup3r@secret-passw0rd")

    assert "*** fails" in notices(repo)[0]["text"]
    assert "passw0rd" not in str(notices(repo))
