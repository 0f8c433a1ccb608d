"""Caps, pauses and stats."""

from datetime import datetime, timedelta

import pytest

from nightcrew.agents.reset_time import reset_time
from support.repo import HONEST, finish, survivors, until, wait_for

USES = """echo '{"type": "usage", "tokens": 600, "cost": 0.75}'"""


@pytest.mark.parametrize("cap", [{"max_tokens_per_day": 1000}, {"max_cost_per_day": 1}], ids=["tokens", "cost"])
def test_a_cap_ends_a_runaway_attempt_and_holds_in_a_fresh_clone(repo, cap):
    repo.configure(limits=cap)
    repo.add_tasks("Thrifty", "Runaway", "Never started")
    repo.agent(f'{HONEST}; echo $$ >> "$OUT/pids"; {USES}; test $NIGHTCREW_TASK = web-1 || sleep 600')

    assert next(iter(cap)) in repo("run", code=3).stderr
    fresh = repo.clone("fresh")
    fresh("run", code=3)

    runaway = repo.task("web-2")
    assert (repo.runs, survivors(repo), runaway["attempts"]) == (["web-1", "web-2"], [], 0)
    assert "web/web-2.txt" in repo.files(runaway["kept_branch"])
    stats = fresh("stats", "--json").json
    assert [(each["id"], each["tokens"], each["cost"]) for each in stats["by_task"]] == [
        ("web-1", 600, 0.75),
        ("web-2", 600, 0.75),
    ]
    assert [(day["agent_runs"], day["tokens"], day["cost"]) for day in stats["by_day"]] == [(2, 1200, 1.5)]
    assert "1,200" in fresh("stats").stdout


def test_workers_together_start_no_more_agents_than_the_cap(repo):
    repo.configure(limits={"max_agent_runs_per_day": 2})
    repo.add_tasks(*"ABCD")
    repo("run", "-j4", code=3)
    assert len(repo.runs) == len(repo.landings) == 2


def test_a_spent_quota_pauses_all_runners_until_resumed(repo):
    repo.add_tasks("Task")
    repo.agent("echo 'Usage limit reached. Try again in 3 hours.' >&2; exit 75")
    repo("run", code=3)
    other = repo.clone("other")
    other.add_tasks("Elsewhere", component="backend")
    other.write({"tasks.md": "- [ ] More"})

    assert "paused until" in other("run", "backend", code=3).stderr
    other("run", "--wait", code=3, NIGHTCREW_RUN_TIMEOUT="1h")
    other("plan", "backend", code=3)

    state = repo.agent_state()
    length = datetime.fromisoformat(state["stopped"]["until"]) - datetime.fromisoformat(state["last_run"])
    assert (state["status"], round(length / timedelta(hours=1), 1)) == ("paused", 3)
    assert (repo.runs, repo.task()["attempts"]) == (["web-1"], 0)
    repo.agent(HONEST)
    other("resume")
    other("run")
    assert (len(repo.landings), repo.agent_state()["status"]) == (2, "idle")


def test_wait_sleeps_through_pauses_that_grow_and_carries_on(repo):
    repo.configure(limits={"quota_pause": "1s", "max_retries": 1})
    repo.add_tasks("Task")
    repo.agent('date +%s.%N >> web/starts.txt; test "$PROMPT" = "$OUT/prompt-3" || exit 75')

    repo("run", "--wait")

    first, second, third = map(float, repo.file("web/starts.txt").split())
    assert second - first >= 1 and third - second >= 2
    assert "stopped" not in repo.agent_state()


def test_the_stop_switch_reaches_a_running_worker_between_tasks(repo):
    repo.add_tasks("In hand", "Next")
    repo.agent(f"{until('go')}; {HONEST}")
    other, run = repo.clone("other"), repo.start("run")
    wait_for(lambda: repo.runs)

    assert other("pause", "--reason", "Freeze", "--json").json["running"] == ["web/web-1"]
    (repo.out / "go").touch()

    assert "Freeze" in finish(run, 3).stderr
    assert (repo.landings, repo.agent_state()["status"]) == (["web/web-1"], "paused")
    assert "Freeze" in other("status").stdout
    waiting = repo.start("run", "--wait")
    assert b"Waiting." in waiting.stderr.readline()
    other("resume")
    finish(waiting)
    assert repo.runs == ["web-1", "web-2"]


def test_one_component_paused_by_hand_leaves_the_others_at_work(repo):
    repo.add_tasks("Paused")
    repo.add_tasks("Goes on", component="backend")
    repo.write({"ai_docs/agent/web/agent_state.json": {"status": "Paused"}})
    repo("run", code=3)
    assert repo.runs == ["backend-1"]


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ("Claude AI usage limit reached|1772460000", "2026-03-02T14:00Z"),
        ("You've hit your limit · resets 3pm (America/New_York)", "2026-03-01T20:00Z"),
        ("5-hour limit reached ∙ resets 9:30am", "2026-03-02T08:30Z"),
        ("You've hit your limit · resets Mar 4, 8am (UTC)", "2026-03-04T08:00Z"),
        ("Try again at Mar 3rd, 2026 3:05 PM.", "2026-03-03T14:05Z"),
        ("Upgrade, or try again in 2 days 3 hours 5 minutes.", "2026-03-03T14:05Z"),
        ("Your quota will reset after 1h2m0s.", "2026-03-01T12:02Z"),
        ("Your usage limits will reset when your monthly cycle ends on 3/14/2026.", "2026-03-13T23:00Z"),
        ("quota resets at 2026-03-01T18:00:00.000Z", "2026-03-01T18:00Z"),
        ("Try again at Jan 1, 2020 3:05 PM.", None),
        ("Error 429. Try again later, with plan 2.", None),
        ("You've hit your usage limit", None),
    ],
)
def test_reset_times(said, expected):
    now = datetime.fromisoformat("2026-03-01T12:00+01:00")
    assert reset_time(said, now) == (expected and datetime.fromisoformat(expected))
