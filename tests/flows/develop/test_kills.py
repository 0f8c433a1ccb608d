"""kill -9 between any two steps, and a disk that fills up."""

import shlex

import pytest

from support.audit import audit
from support.repo import HONEST, NIGHTCREW, finish, monorepo

pytestmark = pytest.mark.slow

SHARDS = 4
# The commands that change something. A kill before one is a kill after the one before it, or after an agent or a gate.
STEPS = '*" fetch "* | *" push "* | *" merge "* | *" add "* | *" restore "* | *" clean "* | *"-tree "*'


@pytest.mark.parametrize("shard", range(SHARDS))
def test_a_kill_at_any_step_loses_nothing_and_repeats_nothing(tmp_path, shard):
    for point in range(shard + 1, 500, SHARDS):
        (folder := tmp_path / str(point)).mkdir()
        repo = monorepo(folder)
        repo.add_tasks("First", "Second")
        # Two gits may run at once, and count past the point together.
        early = f"test $(wc -l < {repo.out}/steps) -lt {point} || ! mkdir {repo.out}/killed 2> /dev/null"
        tick = f"echo >> {repo.out}/steps; {early} || {{ kill -9 $PPID; exit 1; }}"
        after = f'case " $* " in *" push "* | *" merge "*) {tick} ;; esac'
        repo.shim_git(f'case " $* " in {STEPS}) {tick} ;; esac; "$GIT" "$@"; code=$?; {after}; exit $code')

        first = repo.start("run")
        first.communicate()
        if first.returncode == 0:
            assert point > 20
            return
        assert first.returncode == -9
        repo("run")

        assert audit(repo)["landings"] == 2, point
        assert repo.runs == ["web-1", "web-2"], point
        assert (repo.git("status", "--porcelain"), repo.git("rev-parse", "HEAD")) == ("", repo.tip), point
    pytest.fail("The run never came to its end.")


@pytest.mark.parametrize("filled_by", ["agent", "gate"])
def test_a_full_disk_costs_no_attempt(repo, filled_by):
    disk = repo.folder / "disk"
    disk.mkdir()
    fill = f"! mkdir {repo.out}/filled || cat /dev/zero > {disk}/ballast"
    repo.configure(work_dir=str(disk), limits={"max_retries": 1})
    repo.configure(web={"test": f"test ! -f web-1.txt || {fill}" if filled_by == "gate" else "true"})
    repo.agent(f"{HONEST}; {fill}" if filled_by == "agent" else HONEST)
    repo.add_tasks("Task")
    run = f"{shlex.quote(NIGHTCREW)} run --resume"
    small = ("bwrap", "--dev-bind", "/", "/", "--size", str(20 * 2**20), "--tmpfs", str(disk))

    both = finish(repo.start("-c", f"{run}; echo exit $?; rm {disk}/ballast; {run}", program=(*small, "sh")))

    assert "exit 2" in both.stdout and "Free some space" in both.stderr
    assert (repo.landings, repo.task()["attempts"]) == (["web/web-1"], 1)
    assert len(repo.runs) == (1 if filled_by == "gate" else 2)
