"""With --chain, each workflow starts the next."""

import pytest

from nightcrew.model.chain import DEVELOPMENT, TEST_DEPLOY
from support.repo import planned

pytestmark = pytest.mark.slow


def test_a_chain_goes_on_while_tasks_land_and_then_rests(repo, github):
    repo.commit({"web/tasks.md": "Do three things\n"})
    repo.planner([planned("One"), planned("Two"), planned("Never", verify="false", priority="P3")])

    repo("plan", "web", "--chain")
    started = []
    while github.dispatches:
        workflow, ref, inputs = github.dispatches.pop(0)
        started.append(f"{workflow} on {ref} for {inputs['component']}")
        if workflow == DEVELOPMENT:
            code = 1 if len(repo.landings) == 2 else 0
            repo("run", "web", "--chain", "--max-iterations=1", "--max-retries=1", code=code)

    develop = f"{DEVELOPMENT} on main for web"
    test = f"{TEST_DEPLOY} on main for all"
    assert started == [develop, test, develop, test, develop]

    tip = repo.tip
    agent_runs = repo.runs
    repo("run", "--chain")
    assert repo.tip == tip
    assert repo.runs == agent_runs
    assert github.dispatches == []


def test_a_dispatch_whose_reply_is_lost_is_not_repeated(repo, github):
    repo.add_tasks("Add search")
    github.fail_once("POST", ".*/dispatches", 502, after_acting=True)
    assert "may not have started" in repo("run", "--chain").stderr
    assert len(github.dispatches) == 1
