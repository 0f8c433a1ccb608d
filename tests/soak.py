"""`make soak`: many runners over many tasks, with random kills, freezes and failed pushes."""

import argparse
import random
import signal
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

from support.audit import audit
from support.repo import HONEST, NIGHTCREW, monorepo

STALE_AFTER = 40
MAX_RETRIES = 6
AGENT_RUNS_FOR_EACH_TASK = 3
# Of each pair of tasks, either passes alone, and the two fail together.
PAIR_EVERY = 40
# Each second, one runner is killed or frozen with these chances.
CHANCE_OF_KILL = 0.12
CHANCE_OF_FREEZE = 0.05

# One push in ten never arrives, and one in ten arrives with its reply lost.
UNRELIABLE_GIT = """
hang_up() {{
    echo $roll >> {out}/pushes
    echo "fatal: the remote end hung up unexpectedly" >&2
    exit 128
}}
case " $* " in *" push "*)
    roll=$(($(od -An -N1 -tu1 /dev/urandom) % 10))
    test $roll != 0 || hang_up
    test $roll != 1 || {{ "$GIT" "$@" > /dev/null 2>&1; hang_up; }}
esac
exec "$GIT" "$@"
"""


class Runner:
    """A runner is a clone in which `nightcrew run` is started again whenever it has ended."""

    def __init__(self, clone):
        self.clone = clone
        self.process = None
        self.frozen_until = 0

    def keep_going(self, counts):
        if self.frozen_until and time.monotonic() >= self.frozen_until:
            self.thaw()
        if self.process and self.process.poll() is not None:
            code = self.process.returncode
            assert code in (0, 1, 3, -signal.SIGKILL), f"exit code {code}: see {self.clone.root}.log"
            counts[f"exit {code}"] += 1
            self.process = None
        if not self.process:
            self.start()

    def start(self):
        with Path(f"{self.clone.root}.log").open("ab") as log:
            self.process = subprocess.Popen(
                [NIGHTCREW, "run", "--resume"],
                cwd=self.clone.root,
                env=self.clone.env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def freeze(self, seconds):
        self.process.send_signal(signal.SIGSTOP)
        self.frozen_until = time.monotonic() + seconds

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)
        self.frozen_until = 0

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.frozen_until = 0


def prepare(folder, options, pairs):
    """Create the repository, with a gate that fails when both tasks of a pair are there."""
    repo = monorepo(folder)
    gate = " && ".join(f"! test -f {left}.txt -a -f {right}.txt" for left, right in pairs) or "true"
    limits = {
        "max_runners": options.runners,
        "max_iterations": options.tasks,
        "max_retries": MAX_RETRIES,
        "max_agent_runs_per_day": options.tasks * AGENT_RUNS_FOR_EACH_TASK,
        "stale_after": f"{STALE_AFTER}s",
    }
    repo.configure(web={"test": gate}, limits=limits)
    repo.agent(f"{HONEST}; sleep 1")
    repo.add_tasks(*(f"Task {number}" for number in range(1, options.tasks + 1)))
    repo.shim_git(UNRELIABLE_GIT.format(out=repo.out))
    return repo


def is_finished(repo):
    return all(task.get("status") in ("completed", "failed") for task in repo.tasks().values())


def disturb(runner, chance, counts):
    """Kill or freeze the runner, or most often leave it alone."""
    roll = chance.random()
    if roll < CHANCE_OF_KILL:
        runner.kill()
        counts["kills"] += 1
    elif roll < CHANCE_OF_KILL + CHANCE_OF_FREEZE and not runner.frozen_until:
        runner.freeze(chance.choice([3, STALE_AFTER + 15]))
        counts["freezes"] += 1


def work_until_finished(repo, options):
    """Keep the runners going until no task is open. Return the seconds that took, and counts of what happened."""
    chance = random.Random(options.seed)
    counts = Counter()
    runners = [Runner(repo.clone(f"runner-{number}")) for number in range(options.runners)]
    started = time.monotonic()
    try:
        while not is_finished(repo):
            assert time.monotonic() - started < options.minutes * 60, "the tasks were not finished in time"
            for runner in runners:
                runner.keep_going(counts)
            disturb(chance.choice(runners), chance, counts)
            time.sleep(1)
    finally:
        for runner in runners:
            if runner.process:
                runner.kill()
    return round(time.monotonic() - started), counts


def soak(folder, options):
    """Raise if a promise was broken, or else return figures."""
    pairs = [(f"web-{number}", f"web-{number + 1}") for number in range(5, options.tasks, PAIR_EVERY)]
    repo = prepare(folder, options, pairs)
    seconds, counts = work_until_finished(repo, options)

    def is_green(files):
        return not any(f"web/{left}.txt" in files and f"web/{right}.txt" in files for left, right in pairs)

    figures = audit(repo, is_green=is_green, max_retries=MAX_RETRIES, cap=options.tasks * AGENT_RUNS_FOR_EACH_TASK)
    assert len(repo.runs) <= figures["agent_runs"], "an agent ran without being counted"
    assert figures["landings"] == options.tasks - len(pairs), "a task that could land did not"
    failed_pushes = len(repo.noted("pushes"))
    return {"seconds": seconds, **figures, "agents started": len(repo.runs), "failed pushes": failed_pushes, **counts}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"runners": 8, "tasks": 200, "seed": 1, "minutes": 45}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="nightcrew-soak-"))
    print(f"The remote and the logs are in {folder}", flush=True)
    for name, figure in soak(folder, options).items():
        print(f"{name:16}{figure:>7,}")
    print("Every promise held.")


if __name__ == "__main__":
    main()
