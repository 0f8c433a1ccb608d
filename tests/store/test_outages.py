"""The remote goes away, or the reply to a push does."""

import os
import time

import pytest

from support.audit import audit
from support.repo import HONEST, finish, wait_for

pytestmark = pytest.mark.slow


def test_a_push_whose_reply_is_lost_is_not_repeated(repo):
    repo.shim_git('"$GIT" "$@"; code=$?; case " $* " in *" push "*) exit 128 ;; esac; exit $code')

    repo("task", "create", "Task", "-c", "web")
    repo("run")

    assert list(repo.tasks()) == ["web-1"]
    assert repo.runs == ["web-1"]
    assert audit(repo)["landings"] == 1


def test_a_push_that_arrives_late_is_not_repeated(repo):
    # The first push fails, and then arrives just before the second.
    repo.shim_git(f"""
        case " $* " in *" push "*)
            cd {repo.out}
            mkdir first && {{ for last_argument; do :; done; echo $last_argument > ref; exit 1; }}
            cd {repo.root}
            "$GIT" push -q origin $(cat {repo.out}/ref)
        esac
        exec "$GIT" "$@"
    """)
    repo("task", "create", "Task", "-c", "web")
    assert list(repo.tasks()) == ["web-1"]


def test_a_short_outage_is_waited_out(repo):
    repo.add_tasks("Task")
    repo.agent(f"{HONEST}; mv {repo.remote} $OUT/away")
    runner = repo.start("run", NIGHTCREW_OUTAGE_TIMEOUT="5m")
    wait_for((repo.out / "away").exists)
    time.sleep(5)

    (repo.out / "away").rename(repo.remote)
    finish(runner)

    assert repo.runs == ["web-1"]
    assert repo.landings == ["web/web-1"]


@pytest.mark.parametrize(("message", "code"), [("Could not resolve host", 3), ("Authentication failed", 2)])
def test_after_a_long_outage_or_an_expired_token_the_next_run_lands_the_work(repo, message, code):
    repo.add_tasks("Task")
    repo.agent(f"{HONEST}; touch $OUT/down")
    fail = f'test ! -f {repo.out}/down || {{ echo "fatal: {message}" >&2; exit 128; }}'
    repo.shim_git(f'case " $* " in *" push "* | *" fetch "*) {fail} ;; esac; exec "$GIT" "$@"')

    assert message in repo("run", code=code, NIGHTCREW_OUTAGE_TIMEOUT="1s").stderr

    (repo.out / "down").unlink()
    repo("run")

    assert repo.runs == ["web-1"]
    assert repo.landings == ["web/web-1"]
    assert repo.task()["attempts"] == 1


def test_a_lock_that_a_killed_git_left_is_cleared(repo):
    repo.clone("other").add_tasks("Task")
    lock = repo.root / ".git/refs/remotes/origin/main.lock"
    lock.touch()
    os.utime(lock, (0, 0))
    repo("run")

    assert repo.landings == ["web/web-1"]
