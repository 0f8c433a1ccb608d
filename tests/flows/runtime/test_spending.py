"""The daily caps on agent runs, tokens and cost."""

from types import SimpleNamespace

import pytest

from support.repo import HONEST, ids, survivors

REPORT_USAGE = """echo '{"type": "usage", "tokens": 600, "cost": 0.75}'"""
CAPS = {"max_tokens_per_day": 1000, "max_cost_per_day": 1}


@pytest.fixture(scope="module", params=CAPS)
def capped(request, new_repo):
    """The agent of the second task passed the cap, and would have gone on for ever."""
    repo = new_repo()
    repo.configure(limits={request.param: CAPS[request.param]})
    repo.add_tasks("Thrifty", "Runaway", "Never started")
    repo.agent(f'{HONEST}; echo $$ >> "$OUT/pids"; {REPORT_USAGE}; test $NIGHTCREW_TASK = web-1 || sleep 600')
    output = repo("run", code=3)
    return SimpleNamespace(repo=repo, cap=request.param, output=output, clone=repo.clone("fresh"))


def test_a_cap_ends_a_runaway_agent(capped):
    assert capped.cap in capped.output.stderr
    assert survivors(capped.repo) == []


def test_the_attempt_that_a_cap_ended_is_not_counted_and_its_work_is_kept(capped):
    task = capped.repo.task("web-2")
    assert task["attempts"] == 0
    assert "web/web-2.txt" in capped.repo.files(task["kept_branch"])


def test_a_cap_holds_in_a_fresh_clone(capped):
    capped.clone("run", code=3)
    assert capped.repo.runs == ["web-1", "web-2"]


def test_stats_adds_up_by_task_and_by_day(capped):
    stats = capped.clone("stats", "--json").json

    assert ids(stats["by_task"]) == ["web-1", "web-2"]
    for task in stats["by_task"]:
        assert task["tokens"] == 600
        assert task["cost"] == 0.75
    [day] = stats["by_day"]
    assert day["agent_runs"] == 2
    assert day["tokens"] == 1200
    assert day["cost"] == 1.5


def test_stats_shows_the_tokens_to_a_person(capped):
    assert "1,200" in capped.clone("stats").stdout


def test_the_cap_on_agent_runs_stops_this_run_and_that_of_a_fresh_clone(repo):
    repo.configure(limits={"max_agent_runs_per_day": 1})
    repo.add_tasks("First", "Second")

    assert "max_agent_runs_per_day" in repo("run", code=3).stderr
    repo.clone("fresh")("run", code=3)

    assert repo.runs == ["web-1"]
    assert repo.task("web-2")["status"] == "pending"


@pytest.mark.slow
def test_workers_together_start_no_more_agents_than_the_cap(repo):
    repo.configure(limits={"max_agent_runs_per_day": 2})
    repo.add_tasks("A", "B", "C", "D")

    repo("run", "-j4", code=3)

    assert len(repo.runs) == 2
    assert len(repo.landings) == 2
