"""After `task reject` or `task retry --answer`, the agent carries on from the kept work."""

import pytest

from support.repo import BUGGY, HONEST, TASK_LIST

ASKS = """echo half > web/half.txt; answer '{"blocked": "Which currency?"}'"""
TELL_TALE = "web/half.txt:1 echoes the test: return 42"


@pytest.fixture(scope="module")
def blocked_once(new_repo, tmp_path_factory):
    repo = new_repo()
    repo.add_tasks("Show prices")
    repo.agent(ASKS)
    repo("run")
    repo.agent(HONEST)
    return repo.back_up(tmp_path_factory.mktemp("backup"))


@pytest.fixture
def blocked(blocked_once):
    """The agent has done half of web-1 and asked a question. The next one finishes the task."""
    return blocked_once()


def hold(repo, reason):
    repo.commit({TASK_LIST: {"tasks": [repo.task() | {"status": "needs_review", "reason": reason}]}})


def test_an_answer_carries_on_in_a_shallow_clone_on_a_newer_tip(blocked):
    assert blocked.task()["kept_branch"] in blocked("task", "retry", "web-1", "--answer", "Euros").stdout
    blocked.commit({"web/newer.txt": "newer"})
    blocked.agent("cat web/half.txt web/newer.txt > web/seen.txt")

    blocked.clone("other", "--depth=1")("run")

    assert blocked.file("web/seen.txt") == "half\nnewer"
    for words in ("Which currency?", "Euros", "work is in the files"):
        assert words in blocked.prompt(2)
    assert "None of that work" not in blocked.prompt(2)
    assert not blocked.task().keys() & {"carries_on", "guidance"}


def test_a_rejection_carries_on_and_every_attempt_is_told_its_reason_but_not_why_it_was_held(blocked):
    hold(blocked, TELL_TALE)
    blocked("task", "reject", "web-1", "--reason", "Round to cents")
    blocked.agent(f'if [ "$NIGHTCREW_ATTEMPT" = 1 ]; then {BUGGY}; else {HONEST}; fi')

    blocked("run")

    assert "web/half.txt" in blocked.files()
    for prompt in (blocked.prompt(2), blocked.prompt(3)):
        assert prompt.count("Round to cents") == 1
        assert "return 42" not in prompt


def test_a_plain_retry_starts_over_and_does_not_say_why_the_work_was_held(blocked):
    hold(blocked, TELL_TALE)
    blocked("task", "retry", "web-1")

    blocked("run")

    assert blocked.landings == ["web/web-1"]
    assert "web/half.txt" not in blocked.files()
    assert "return 42" not in blocked.prompt(2)


def test_the_planner_is_not_told_why_work_is_held(blocked):
    hold(blocked, TELL_TALE)
    blocked.write({"web/tasks.md": "- Show prices\n"})
    blocked.planner([])

    blocked("plan", "web")

    assert "web-1 (needs_review" in blocked.prompt(2)
    assert "return 42" not in blocked.prompt(2)


@pytest.mark.parametrize("command", ["reject web-1 --reason Euros", "retry web-1 --answer Euros"])
def test_fresh_starts_from_nothing_even_under_resume(blocked, command):
    branch = blocked.task()["kept_branch"]
    blocked.typed(f"task {command} --fresh")

    blocked("run", "--resume")

    assert blocked.landings == ["web/web-1"]
    assert "web/half.txt" not in blocked.files()
    assert "Euros" in blocked.prompt(2)
    assert "web/half.txt" in blocked.files(branch)


def test_a_branch_that_is_gone_is_named_and_the_agent_starts_from_nothing(blocked):
    branch = blocked.task()["kept_branch"]
    blocked("task", "retry", "web-1", "--answer", "Euros")
    blocked.published("branch", "-D", branch)

    assert f"starts from nothing: the branch {branch}" in blocked("run").stderr

    assert blocked.landings == ["web/web-1"]
    assert "None of that work" in blocked.prompt(2)


def test_work_is_carried_on_although_the_task_was_reworded_and_the_tip_conflicts(blocked):
    blocked("task", "edit", "web-1", "--description", "Show them in the cart too")
    blocked("task", "retry", "web-1", "--answer", "Euros")
    blocked.commit({"web/half.txt": "theirs\n"})
    blocked.agent("grep -v '^[<=>|]' web/half.txt | sort > both.ignored; mv both.ignored web/half.txt")

    blocked("run")

    assert blocked.file("web/half.txt") == "half\ntheirs"
    assert "reworded" in blocked.prompt(2)
    assert "conflicts with it in: web/half.txt" in blocked.prompt(2)


@pytest.mark.slow
def test_reverted_work_is_not_taken_up_again(blocked):
    blocked("task", "retry", "web-1", "--answer", "Euros")
    blocked("run")
    blocked.git("revert", "--no-edit", blocked.task()["evidence"]["commit"])
    blocked.git("push", "-q")

    blocked("task", "retry", "web-1", "--answer", "Without the first half")
    blocked("run", "--resume")

    assert "web/web-1.txt" in blocked.files()
    assert "web/half.txt" not in blocked.files()
