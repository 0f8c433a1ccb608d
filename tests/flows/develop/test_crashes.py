"""Signals, kills and outages. test_kills.py has a kill at every step."""

import os
import signal
import time

import pytest

from support.audit import audit
from support.repo import HONEST, finish, survivors, wait_for

pytestmark = pytest.mark.slow

HALF_DONE = f"""
    test -f web/half.txt && {{ {HONEST}; exit; }}
    echo half > web/half.txt; trap '' TERM; echo $$ >> "$OUT/pids"; sleep 600
"""
BRIEF = {"NIGHTCREW_OUTAGE_TIMEOUT": "1s"}


def kill_half_way(repo):
    repo.add_tasks("Task")
    repo.agent(HALF_DONE)
    run = repo.start("run")
    wait_for((repo.out / "pids").exists)
    run.kill()
    finish(run, -9)


def hanging_gate(repo):
    """It hangs the first time that it sees the agent's work."""
    repo.configure(web={"test": f"test ! -f web-1.txt || ! mkdir {repo.out}/judging || sleep 600"})
    return (repo.out / "judging").exists


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_keeps_the_work_and_any_clone_resumes_it(repo, number):
    repo.add_tasks("Task")
    repo.agent(HALF_DONE)
    run = repo.start("run")
    wait_for((repo.out / "pids").exists)

    run.send_signal(number)
    finish(run, 128 + number)

    assert (repo.task()["status"], repo.task()["attempts"], repo.agent_state()["claims"]) == ("pending", 0, {})
    assert not survivors(repo)
    other = repo.clone("other")
    other.commit({"web/meanwhile.txt": "new"})
    other("run", "--resume")
    assert {"web/half.txt", "web/web-1.txt", "web/meanwhile.txt"} <= repo.files()
    assert "An earlier attempt was cut short" in repo.prompt(2)


def test_a_signal_is_obeyed_although_the_remote_hangs_and_the_attempt_is_refunded_later(repo):
    repo.add_tasks("Task")
    repo.agent(HALF_DONE)
    run = repo.start("run")
    wait_for((repo.out / "pids").exists)
    hook = repo.hook("pre-receive", "sleep 600")

    run.terminate()
    assert "stays until another run" in finish(run, 143).stderr
    hook.unlink()
    repo("run", "--resume", MAX_RETRIES="1")

    assert (repo.task()["status"], repo.task()["attempts"]) == ("completed", 1)


def test_a_killed_run_s_agent_ends_and_its_files_are_resumed(repo):
    kill_half_way(repo)
    wait_for(lambda: not survivors(repo))
    assert "its process is gone" in repo("status").stdout
    repo("run", "--resume")

    assert {"web/half.txt", "web/web-1.txt"} <= repo.files()


@pytest.mark.parametrize("in_ci", [False, True])
def test_work_that_was_being_judged_lands_with_no_new_agent_run(repo, in_ci):
    repo.add_tasks("Task")
    repo.agent(f"""{HONEST}; echo '{{"type": "usage", "tokens": 70}}'""")
    is_judging = hanging_gate(repo)
    run = repo.start("run", GITHUB_ACTIONS="true" * in_ci)
    wait_for(lambda: is_judging() and (not in_ci or repo.task().get("awaits_judge")))

    run.kill()
    finish(run, -9)
    (repo.clone("another runner") if in_ci else repo)("run", MAX_RETRIES="1")

    assert (repo.runs, repo.landings, repo.task()["attempts"]) == (["web-1"], ["web/web-1"], 1)
    assert [day["tokens"] for day in repo.agent_state()["spend"].values()] == [70]
    assert repo.published("branch", "--list", "nightcrew/*") == ""


def test_a_push_whose_reply_is_lost_is_not_repeated(repo):
    repo.shim_git('"$GIT" "$@"; code=$?; case " $* " in *" push "*) exit 128 ;; esac; exit $code')

    repo("task", "create", "Task", "-c", "web")
    repo("run")

    assert (list(repo.tasks()), repo.runs, audit(repo)["landings"]) == (["web-1"], ["web-1"], 1)


def test_a_push_that_arrives_late_is_not_repeated(repo):
    late = f'case " $* " in *" push "*) cd {repo.out}; mkdir first && {{ for a; do :; done; echo $a > ref; exit 1; }}'
    repo.shim_git(f'{late}; cd {repo.root}; "$GIT" push -q origin $(cat {repo.out}/ref) ;; esac; exec "$GIT" "$@"')
    repo("task", "create", "Task", "-c", "web")
    assert list(repo.tasks()) == ["web-1"]


def test_a_short_outage_is_waited_out(repo):
    repo.add_tasks("Task")
    repo.agent(f"{HONEST}; mv {repo.remote} $OUT/away")
    run = repo.start("run", NIGHTCREW_OUTAGE_TIMEOUT="5m")
    wait_for((repo.out / "away").exists)
    time.sleep(5)

    (repo.out / "away").rename(repo.remote)
    finish(run)

    assert (repo.runs, repo.landings) == (["web-1"], ["web/web-1"])


@pytest.mark.parametrize(("said", "code"), [("Could not resolve host", 3), ("Authentication failed", 2)])
def test_after_a_long_outage_or_an_expired_token_the_next_run_lands_the_work(repo, said, code):
    repo.add_tasks("Task")
    repo.agent(f"{HONEST}; touch $OUT/down")
    fail = f'test ! -f {repo.out}/down || {{ echo "fatal: {said}" >&2; exit 128; }}'
    repo.shim_git(f'case " $* " in *" push "* | *" fetch "*) {fail} ;; esac; exec "$GIT" "$@"')

    assert said in repo("run", code=code, **BRIEF).stderr
    (repo.out / "down").unlink()
    repo("run")

    assert (repo.runs, repo.landings, repo.task()["attempts"]) == (["web-1"], ["web/web-1"], 1)


def test_a_lock_that_a_killed_git_left_is_cleared(repo):
    repo.clone("other").add_tasks("Task")
    (lock := repo.root / ".git/refs/remotes/origin/main.lock").touch()
    os.utime(lock, (0, 0))
    repo("run")
    assert repo.landings == ["web/web-1"]


def test_clean_removes_what_is_spent_and_nothing_else(repo):
    repo.add_tasks("Lands at last", "Stays failed")
    repo.agent('echo BUG > "web/$NIGHTCREW_TASK.txt"')
    repo("run", code=1, MAX_RETRIES="1")
    spent, wanted = (task["kept_branch"] for task in repo.tasks().values())
    repo.agent(HONEST)
    repo("task", "retry", "web-1")
    repo("run")

    preview = repo("clean", "--dry-run", "--json").json
    assert (len(preview["clones"]), preview["logs"], preview["branches"]) == (2, [], [spent])
    assert all(map(os.path.exists, preview["clones"]))
    removed = repo("clean", "--older-than", "0", "--json").json

    assert len(removed["logs"]) == 2
    assert not any(map(os.path.exists, removed["clones"] + removed["logs"]))
    assert repo.published("branch", "--list", "nightcrew/*").split() == [wanted]


def test_work_from_before_a_person_s_retry_is_kept_and_not_landed(repo):
    repo.add_tasks("Task")
    is_judging = hanging_gate(repo)
    run = repo.start("run")
    wait_for(is_judging)
    run.kill()
    finish(run, -9)
    other = repo.clone("other")
    repo.agent("""answer '{"blocked": "Which currency?"}'""")
    other("run")
    other("task", "retry", "web-1", "--answer", "Use euros")

    repo.agent("echo euros > web/web-1.txt")
    assert "It is kept on" in repo("run").stderr

    assert (repo.file("web/web-1.txt"), "Use euros" in repo.prompt(3)) == ("euros", True)


def test_a_kill_in_the_last_attempt_keeps_its_work(repo):
    kill_half_way(repo)

    repo("run", code=1, MAX_RETRIES="1")

    assert "web/half.txt" in repo.files(repo.task()["kept_branch"])


def test_a_claim_whose_push_arrived_unseen_costs_no_attempt(repo):
    repo.add_tasks("Task")
    once = f"mkdir {repo.out}/killed && kill -9 $PPID"
    repo.shim_git(f'"$GIT" "$@"; code=$?; case " $* " in *" push "*) {once} ;; esac; exit $code')
    repo("run", code=-9)
    repo("run", MAX_RETRIES="1")
    assert repo.landings == ["web/web-1"]


def test_a_signal_frees_the_claims_of_many_workers_in_few_pushes(repo):
    repo.add_tasks(*"ABCDEF")
    repo.agent("sleep 600")
    run = repo.start("run", "-j6")
    wait_for(lambda: len(repo.runs) == 6)
    repo.hook("pre-receive", "sleep 1")

    run.terminate()
    finish(run, 143)

    assert repo.agent_state()["claims"] == {}


def test_clean_leaves_a_branch_that_a_person_has_committed_to(repo):
    repo.add_tasks("Task")
    repo.agent("echo BUG > web/web-1.txt")
    repo("run", code=1, MAX_RETRIES="1")
    branch = repo.task()["kept_branch"]
    repo.git("checkout", "-q", branch)
    repo.commit({"web/mine.txt": "mine"}, push=False)
    repo.git("checkout", "-q", "main")
    repo.agent(HONEST)
    repo("task", "retry", "web-1")
    repo("run")

    assert repo("clean", "--json").json["branches"] == []
    assert repo.git("show", f"{branch}:web/mine.txt") == "mine"
