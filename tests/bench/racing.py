"""Clones that race for one branch."""

import time
from functools import partial
from typing import NamedTuple

from bench.measure import medians
from bench.scenes import project
from support.repo import finish

AGENT_SECONDS = 10
GATE_SECONDS = 1


class Race(NamedTuple):
    pushes: float
    wasted_gates: float
    landings_a_minute: float


def _race(runners):
    tasks = max(8, runners * 2)
    # Agents that all took the same time would reach the gate together.
    agent = f"sleep $(($(od -An -N1 -tu1 /dev/urandom) % {AGENT_SECONDS + 1} + {AGENT_SECONDS // 2}))"
    gate = f"ls src | grep -q app- && echo >> $HOME/gates; sleep {GATE_SECONDS}"
    with project(tasks, agent=agent, gate=gate, max_runners=runners) as repo:
        repo.shim_git('case " $* " in *" push "*) echo >> $HOME/pushes ;; esac; exec "$GIT" "$@"')
        clones = [repo.clone(f"runner-{number}") for number in range(runners)]
        started = time.monotonic()
        processes = [clone.start("run") for clone in clones]
        for process in processes:
            finish(process, timeout=1800)
        minutes = (time.monotonic() - started) / 60
        assert len(set(repo.landings)) == len(repo.landings) == tasks
        pushes = (repo.folder / "home/pushes").read_text().count("\n")
        gates = (repo.folder / "home/gates").read_text().count("\n")
        return Race(pushes / tasks, gates / tasks - 1, tasks / minutes)


def racing(rounds):
    """Measure what is wasted, and how much lands, as more runners share a branch."""
    for runners in (2, 8, 32):
        [race] = medians(rounds, partial(_race, runners))
        yield f"{runners} runners: pushes for a landing", race.pushes, None, ""
        yield "  wasted gate runs for a landing", race.wasted_gates, None, ""
        yield "  landings a minute", race.landings_a_minute, None, ""
