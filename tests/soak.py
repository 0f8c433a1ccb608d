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

STALE_AFTER, MAX_RETRIES = 40, 6
# Of each pair of tasks, either passes alone, and the two fail together.
PAIR_EVERY = 40


class Runner:
    def __init__(self, clone):
        self.clone, self.process, self.frozen_until = clone, None, 0

    def keep_going(self, tally):
        if self.frozen_until and time.monotonic() >= self.frozen_until:
            self.thaw()
        if self.process and (code := self.process.poll()) is not None:
            assert code in (0, 1, 3, -9), f"exit code {code}: see {self.clone.root}.log"
            tally[f"exit {code}"] += 1
            self.process = None
        if not self.process:
            with Path(f"{self.clone.root}.log").open("ab") as log:
                streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
                command = [NIGHTCREW, "run", "--resume"]
                self.process = subprocess.Popen(command, cwd=self.clone.root, env=self.clone.env, **streams)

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
    repo = monorepo(folder)
    gate = " && ".join(f"! test -f {left}.txt -a -f {right}.txt" for left, right in pairs) or "true"
    limits = {"max_runners": options.runners, "max_iterations": options.tasks, "max_retries": MAX_RETRIES}
    limits |= {"max_agent_runs_per_day": options.tasks * 3, "stale_after": f"{STALE_AFTER}s"}
    repo.configure(web={"test": gate}, limits=limits)
    repo.agent(f"{HONEST}; sleep 1")
    repo.add_tasks(*(f"Task {number}" for number in range(1, options.tasks + 1)))
    # One push in ten never arrives, and one in ten arrives with its reply lost.
    lost = f'echo $roll >> {repo.out}/pushes; echo "fatal: the remote end hung up unexpectedly" >&2; exit 128'
    roll = f"roll=$(($(od -An -N1 -tu1 /dev/urandom) % 10)); test $roll != 0 || {{ {lost}; }}"
    push = f'{roll}; test $roll != 1 || {{ "$GIT" "$@" > /dev/null 2>&1; {lost}; }}'
    repo.shim_git(f'case " $* " in *" push "*) {push} ;; esac; exec "$GIT" "$@"')
    return repo


def soak(folder, options):
    pairs = [(f"web-{number}", f"web-{number + 1}") for number in range(5, options.tasks, PAIR_EVERY)]
    repo, chance, tally = prepare(folder, options, pairs), random.Random(options.seed), Counter()
    runners = [Runner(repo.clone(f"runner-{number}")) for number in range(options.runners)]
    started = time.monotonic()
    try:
        while any(task.get("status") not in ("completed", "failed") for task in repo.tasks().values()):
            assert time.monotonic() - started < options.minutes * 60, "the tasks were not finished in time"
            for runner in runners:
                runner.keep_going(tally)
            victim, roll = chance.choice(runners), chance.random()
            if roll < 0.12:
                victim.kill()
                tally["kills"] += 1
            elif roll < 0.17 and not victim.frozen_until:
                victim.freeze(chance.choice([3, STALE_AFTER + 15]))
                tally["freezes"] += 1
            time.sleep(1)
    finally:
        for runner in filter(lambda each: each.process, runners):
            runner.kill()
    seconds = round(time.monotonic() - started)
    figures = audit(
        repo,
        is_green=lambda files: not any(f"web/{a}.txt" in files and f"web/{b}.txt" in files for a, b in pairs),
        max_retries=MAX_RETRIES,
        cap=options.tasks * 3,
    )
    assert len(repo.runs) <= figures["agent_runs"], "an agent ran without being counted"
    assert figures["landings"] == options.tasks - len(pairs), "a task that could land did not"
    failed_pushes = len((repo.out / "pushes").read_text().split()) if (repo.out / "pushes").exists() else 0
    return {"seconds": seconds, **figures, "agents started": len(repo.runs), "failed pushes": failed_pushes, **tally}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"runners": 8, "tasks": 200, "seed": 1, "minutes": 45}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    folder = Path(tempfile.mkdtemp(prefix="nightcrew-soak-"))
    print(f"The remote and the logs are in {folder}", flush=True)
    for name, figure in soak(folder, parser.parse_args()).items():
        print(f"{name:16}{figure:>7,}")
    print("Every promise held.")
