"""A remote that stalls holds up no gate and no agent, and costs no attempt."""

import pytest

from support.repo import HONEST

pytestmark = pytest.mark.slow


def stall_pushes(repo, *, to, when="true"):
    """Have the remote take longer over one push than any time limit of these tests."""
    body = f"""
        if grep -q ' refs/heads/{to}' && {when} && mkdir "{repo.out}/stalled" 2> /dev/null; then
            sleep 6
        fi
    """
    repo.hook("pre-receive", body)


def until_stalled(repo):
    return f'until test -e "{repo.out}/stalled"; do sleep 0.05; done'


def assert_landed_at_first_attempt(repo):
    assert (repo.out / "stalled").exists()
    assert repo.landings == ["web/web-1"]
    assert repo.task()["attempts"] == 1
    assert repo.task()["evidence"]["flaky"] == []
    assert repo.runs == ["web-1"]


def test_a_checkpoint_that_stalls_fails_no_gate(repo):
    test = f"test ! -e web-1.txt || {{ {until_stalled(repo)}; echo all fine; }}"
    repo.configure(web={"test": test}, limits={"gate_timeout": "4s", "max_retries": 1})
    repo.add_tasks("Anything")
    stall_pushes(repo, to="nightcrew/work/")

    repo("run", FORGEJO_ACTIONS="true")

    assert_landed_at_first_attempt(repo)


def test_a_renewal_that_stalls_fails_no_gate(repo):
    test = f'test ! -e web-1.txt || {{ touch "{repo.out}/judging"; {until_stalled(repo)}; }}'
    repo.configure(web={"test": test}, limits={"gate_timeout": "4s", "max_retries": 1, "stale_after": "1s"})
    repo.add_tasks("Anything")
    stall_pushes(repo, to="main", when=f'test -e "{repo.out}/judging"')

    repo("run")

    assert_landed_at_first_attempt(repo)


def test_a_renewal_that_stalls_does_not_time_the_agent_out(repo):
    repo.agent(f"{until_stalled(repo)}; head -c 300000 /dev/zero | tr '\\0' x; {HONEST}")
    repo.configure(limits={"attempt_timeout": "4s", "max_retries": 1, "stale_after": "1s"})
    repo.add_tasks("Anything")
    stall_pushes(repo, to="main", when=f'test -e "{repo.out}/runs"')

    run = repo("run")

    assert "The agent was stopped" not in run.stderr
    assert_landed_at_first_attempt(repo)
