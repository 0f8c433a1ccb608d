"""Timing commands side by side."""

import os
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def cost(repo, *argv, **env):
    """Of one command, start-up included. The memory is that of its largest process."""
    with tempfile.TemporaryDirectory() as scratch, Path(scratch, "log").open("w+b") as log:
        # A child starts out with its parent's peak, so a small program stands in between.
        report = Path(scratch, "peak")
        streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        started = time.perf_counter()
        done = subprocess.run([TIME, "-o", report, "-f", "%M", *argv], cwd=repo.root, env=repo.env | env, **streams)
        seconds = time.perf_counter() - started
        log.seek(0)
        assert done.returncode == 0, log.read()[-3000:].decode(errors="replace")
        return Cost(seconds, int(report.read_text()) / 1024)


def medians(rounds, *contenders):
    """The contenders take turns, so that a busy moment hits them all. Each returns a tuple of figures."""
    results = [[contender() for contender in contenders] for _ in range(rounds)]
    return [type(tries[0])(*map(median, zip(*tries, strict=True))) for tries in zip(*results, strict=True)]


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory(prefix="nightcrew-bench-", ignore_cleanup_errors=True) as folder:
        yield Path(folder)
    os.sync()


TIME = shutil.which("time")
