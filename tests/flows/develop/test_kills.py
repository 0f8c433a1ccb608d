"""kill -9 between any two steps, and a disk that fills up."""

import shlex
import signal

import pytest

from support.audit import audit
from support.repo import HONEST, NIGHTCREW

pytestmark = pytest.mark.slow

SHARDS = 4
# The commands that change something. A kill before one is a kill after the one before it, or after an agent or a gate.
STEPS = (
    '*" fetch "* | *" push "* | *" merge "* | *" update-index "* | *" restore "* | *" clean "* | *"-tree "*'
    ' | *" pack-objects "*'
)


def kill_at(repo, point):
    """Make git kill nightcrew at this point. There is one before each step, and one after each push and merge."""
    repo.shim_git(f"""
        STEP=$*
        pass_a_point() {{
            echo >> {repo.out}/points
            test $(wc -l < {repo.out}/points) -ge {point} || return 0
            # Two gits may run at once, and count past the point together.
            mkdir {repo.out}/killed 2> /dev/null || return 0
            echo "$STEP" > {repo.out}/last-step
            kill -9 $PPID
            exit 1
        }}
        case " $* " in {STEPS}) pass_a_point ;; esac
        "$GIT" "$@"
        code=$?
        case " $* " in *" push "* | *" merge "*) pass_a_point ;; esac
        exit $code
    """)


@pytest.mark.parametrize("shard", range(SHARDS))
def test_a_kill_at_any_step_loses_nothing_and_repeats_nothing(new_repo, shard):
    for point in range(shard + 1, 500, SHARDS):
        repo = new_repo()
        repo.add_tasks("First", "Second")
        kill_at(repo, point)

        first = repo.start("run")
        first.communicate()
        if first.returncode == 0:
            assert point > 20, "a whole run passes more points than that"
            return
        assert first.returncode == -signal.SIGKILL
        expected_runs = [["web-1", "web-2"]]
        if "merge" in repo.noted("last-step"):
            # The person's checkout is moved while an agent works, and an agent that was cut short starts again.
            cut_short = {0: ["web-1", "web-1", "web-2"], 1: ["web-1", "web-2", "web-2"]}
            expected_runs.append(cut_short.get(len(repo.landings)))
        repo("run")

        assert audit(repo)["landings"] == 2, point
        assert repo.runs in expected_runs, point
        assert repo.git("status", "--porcelain") == "", point
        assert repo.git("rev-parse", "HEAD") == repo.tip, point
    pytest.fail("The run never came to its end.")


@pytest.mark.parametrize(("filled_by", "agent_runs"), [("agent", 2), ("gate", 1)])
def test_a_full_disk_costs_no_attempt(repo, filled_by, agent_runs):
    disk = repo.folder / "disk"
    disk.mkdir()
    fill = f"! mkdir {repo.out}/filled || cat /dev/zero > {disk}/ballast"
    repo.configure(work_dir=str(disk), limits={"max_retries": 1})
    if filled_by == "gate":
        repo.configure(web={"test": f"test ! -f web-1.txt || {fill}"})
    else:
        repo.configure(web={"test": "true"})
        repo.agent(f"{HONEST}; {fill}")
    repo.add_tasks("Task")
    run = f"{shlex.quote(NIGHTCREW)} run --resume"
    with_a_small_disk = ("bwrap", "--dev-bind", "/", "/", "--size", str(20 * 2**20), "--tmpfs", str(disk))

    output = repo("-c", f"{run}; echo exit $?; rm {disk}/ballast; {run}", program=(*with_a_small_disk, "sh"))

    assert "exit 2" in output.stdout
    assert "Free some space" in output.stderr
    assert repo.landings == ["web/web-1"]
    assert repo.task()["attempts"] == 1
    assert len(repo.runs) == agent_runs
