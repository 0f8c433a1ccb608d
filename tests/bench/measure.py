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

TIME = shutil.which("time")


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def cost(repo, *argv, **env):
    """Return the cost of one command, start-up included. The memory is that of its largest process."""
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w+b") as log:
        # A child starts out with its parent's peak, so a small program stands in between.
        report = Path(folder, "peak")
        streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        started = time.perf_counter()
        done = subprocess.run([TIME, "-o", report, "-f", "%M", *argv], cwd=repo.root, env=repo.env | env, **streams)
        seconds = time.perf_counter() - started
        log.seek(0)
        assert done.returncode == 0, log.read()[-3000:].decode(errors="replace")
        return Cost(seconds, int(report.read_text()) / 1024)


def medians(rounds, *contenders):
    """Return the median figures of each contender, which is a function that returns a named tuple of figures."""
    results = [[] for _ in contenders]
    # The contenders take turns, so that a busy moment hits them all.
    for _ in range(rounds):
        for contender, own_results in zip(contenders, results, strict=True):
            own_results.append(contender())
    return [_median_of_each_field(own_results) for own_results in results]


def _median_of_each_field(results):
    columns = zip(*results, strict=True)
    return results[0]._make(median(column) for column in columns)


@contextmanager
def scratch():
    """Yield a temporary folder. Afterwards flush the disk, so that the next measurement does not pay for it."""
    with tempfile.TemporaryDirectory(prefix="nightcrew-bench-", ignore_cleanup_errors=True) as folder:
        yield Path(folder)
    os.sync()
