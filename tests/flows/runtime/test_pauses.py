"""A spent quota or a person pauses the work."""

from datetime import datetime, timedelta

import pytest

from support.repo import HONEST, finish, until, wait_for


def spend_the_quota(repo):
    """Pause `web` for three hours. Return another clone, which has work for `backend`."""
    repo.add_tasks("Task")
    repo.agent("echo 'Usage limit reached. Try again in 3 hours.' >&2; exit 75")
    repo("run", code=3)
    other = repo.clone("other")
    other.add_tasks("Elsewhere", component="backend")
    other.write({"tasks.md": "- [ ] More"})
    return other


@pytest.fixture(scope="module")
def paused(new_repo):
    return spend_the_quota(new_repo())


def test_a_spent_quota_pauses_until_the_time_that_the_agent_named(paused):
    state = paused.agent_state()
    length = datetime.fromisoformat(state["stopped"]["until"]) - datetime.fromisoformat(state["last_run"])
    assert state["status"] == "paused"
    assert round(length / timedelta(hours=1), 1) == 3


def test_a_spent_quota_pauses_other_runners_and_components(paused):
    assert "paused until" in paused("run", "backend", code=3).stderr
    assert paused.runs == ["web-1"]


def test_a_spent_quota_pauses_planning(paused):
    paused("plan", "backend", code=3)
    assert paused.runs == ["web-1"]


def test_a_run_does_not_wait_for_a_pause_that_would_outlast_it(paused):
    paused("run", "--wait", code=3, NIGHTCREW_RUN_TIMEOUT="1h")
    assert paused.runs == ["web-1"]


def test_a_spent_quota_costs_no_attempt(paused):
    assert paused.task()["attempts"] == 0


def test_resume_ends_the_pause_of_a_spent_quota(repo):
    other = spend_the_quota(repo)
    repo.agent(HONEST)

    other("resume")
    other("run")

    assert len(repo.landings) == 2
    assert repo.agent_state()["status"] == "idle"


def test_one_component_paused_by_hand_leaves_the_others_at_work(repo):
    repo.add_tasks("Paused")
    repo.add_tasks("Goes on", component="backend")
    repo.write({"ai_docs/agent/web/agent_state.json": {"status": "Paused"}})

    repo("run", code=3)

    assert repo.runs == ["backend-1"]


@pytest.mark.slow
def test_wait_sleeps_through_pauses_that_grow_and_carries_on(repo):
    repo.configure(limits={"quota_pause": "1s", "max_retries": 1})
    repo.add_tasks("Task")
    repo.agent('date +%s.%N >> web/starts.txt; test "$PROMPT" = "$OUT/prompt-3" || exit 75')

    repo("run", "--wait")

    first, second, third = map(float, repo.file("web/starts.txt").split())
    assert second - first >= 1
    assert third - second >= 2
    assert "stopped" not in repo.agent_state()


@pytest.mark.slow
def test_a_pause_reaches_a_running_worker_between_tasks(repo):
    repo.add_tasks("In hand", "Next")
    repo.agent(f"{until('go')}; {HONEST}")
    other = repo.clone("other")
    runner = repo.start("run")
    wait_for(lambda: repo.runs)

    assert other("pause", "--reason", "Freeze", "--json").json["running"] == ["web/web-1"]
    (repo.out / "go").touch()

    assert "Freeze" in finish(runner, 3).stderr
    assert repo.landings == ["web/web-1"]
    assert repo.agent_state()["status"] == "paused"
    assert "Freeze" in other("status").stdout


@pytest.mark.slow
def test_a_waiting_run_carries_on_when_another_clone_resumes(repo):
    repo.add_tasks("Task")
    other = repo.clone("other")
    other("pause", "--reason", "Freeze")
    runner = repo.start("run", "--wait")
    assert b"Waiting." in runner.stderr.readline()

    other("resume")
    finish(runner)

    assert repo.runs == ["web-1"]
