"""What a wrong clock has dated stops no run, and what is merely long or a little early still counts."""

from datetime import UTC, datetime, timedelta

import pytest

from nightcrew.model import pause
from nightcrew.model.lease import Claimant, Holder
from nightcrew.model.state import State

NOW = datetime.now(UTC)
MONTH = timedelta(days=30)
HOURS = timedelta(hours=2)


def claimant(term=HOURS):
    return Claimant(Holder(name="far away"), "token", term)


def test_a_claim_from_the_future_is_taken_over_with_one_warning(repo):
    lease = claimant().lease(NOW + MONTH).model_dump(mode="json")
    repo.add_tasks({"id": "web-1", "title": "Add", "status": "in_progress"})
    repo.commit({"ai_docs/agent/web/agent_state.json": {"status": "in_progress", "claims": {"web-1": lease}}})

    assert "clock" in repo("status").text
    assert repo("run").text.count("A clock is wrong") == 1
    assert repo.landings == ["web/web-1"]


def test_a_lease_that_was_renewed_too_far_ahead_does_not_count():
    lease = claimant().lease(NOW).model_copy(update={"expires": NOW + MONTH})

    assert not claimant().respects(lease, NOW)


@pytest.mark.parametrize("term", [HOURS, timedelta(days=2), MONTH])
def test_a_long_lease_from_a_clock_some_minutes_ahead_counts(term):
    assert claimant().respects(claimant(term).lease(NOW + timedelta(minutes=20)), NOW)


def test_a_quota_pause_from_the_future_does_not_count():
    state = State({}, NOW + MONTH, "test")
    pause.quota_spent(state, "web", "claude", None, HOURS)

    assert not pause.paused_agents(State(state.components, NOW, "test"))


def test_a_quota_that_is_spent_for_a_month_counts():
    state = State({}, NOW, "test")
    pause.quota_spent(state, "web", "claude", NOW + MONTH, HOURS)

    assert pause.paused_agents(state)
