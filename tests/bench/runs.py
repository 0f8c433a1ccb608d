"""How fast tasks land."""

import sys
from functools import partial
from typing import NamedTuple

from bench.measure import cost, medians
from bench.scenes import project
from support.repo import NIGHTCREW, ROOT

_TASKS = 20
_SAVE = "git add -A && git commit -qm Task && git push -q origin main"
_LOOP = f"""for n in $(seq $0); do
  echo Task | NIGHTCREW_TASK=app-$n ../agent && sh -c true && {_SAVE} || exit 1
done"""
# ralphy leaves the check and the commit to its agent, which it starts as `claude`.
_CLAUDE = f"""#!/bin/sh
NIGHTCREW_TASK=app-$$ ../agent > /dev/null && {_SAVE}
echo '{{"type": "result", "result": "done", "usage": {{"input_tokens": 1, "output_tokens": 1}}}}'
"""


class Pace(NamedTuple):
    seconds: float


def _landing(repo, tasks, *argv, **env):
    """Return the cost of a command, and check that it has landed that many tasks."""
    spent = cost(repo, *argv, **env)
    assert sum(path.startswith("src/app-") for path in repo.files()) == tasks
    return spent


def _nightcrew(tasks, jobs=1, **scene):
    with project(tasks, **scene) as repo:
        return _landing(repo, tasks, NIGHTCREW, "run", f"--jobs={jobs}")


def _loop():
    with project(_TASKS) as repo:
        return _landing(repo, _TASKS, "sh", "-c", _LOOP, str(_TASKS))


def _ralphy():
    with project(_TASKS) as repo:
        repo.commit({"PRD.md": "".join(f"- [ ] Task {number}.\n" for number in range(_TASKS))})
        claude = repo.folder / "claude"
        claude.write_text(_CLAUDE)
        claude.chmod(0o755)
        ralphy = ROOT / ".e2e/ralphy/node_modules/.bin/ralphy"
        return _landing(repo, _TASKS, ralphy, "--fast", "--no-browser", PATH=f"{repo.folder}:{repo.env['PATH']}")


def small(rounds):
    """Compare 20 instant tasks with a shell loop that does the same, and with ralphy."""
    ours, loop, ralphy = medians(rounds, lambda: _nightcrew(_TASKS), _loop, _ralphy)
    yield "20 tasks", ours.seconds, loop.seconds, "6"
    yield "20 tasks, by ralphy 4.7.2", ralphy.seconds, loop.seconds, ""


def large(rounds):
    """Compare the time from one agent's start to the next with the shell loop's, among 20,000 files."""

    def pace(*argv):
        with project(_TASKS + 1, files=20_000, agent="date +%s.%N >> $HOME/starts") as repo:
            _landing(repo, _TASKS + 1, *argv)
            starts = list(map(float, (repo.folder / "home/starts").read_text().split()))
            return Pace((starts[-1] - starts[1]) / (len(starts) - 2))

    ours, loop = medians(rounds, lambda: pace(NIGHTCREW, "run"), lambda: pace("sh", "-c", _LOOP, str(_TASKS + 1)))
    yield "A task after the first, 20,000 files", ours.seconds, loop.seconds, "4"


def parallel(rounds):
    """Compare eight workers with the sum of the agents' and the gates' times."""
    for tasks, agent, gate, aim in ((16, 5, 0.2, 7), (32, 10, 3, 6.5)):
        scene = {"jobs": 8, "agent": f"sleep {agent}", "gate": f"sleep {gate}"}
        [ours] = medians(rounds, partial(_nightcrew, tasks, **scene))
        name = f"{tasks} tasks, {agent} s agent, {gate} s gate, 8 jobs"
        yield name, ours.seconds, tasks * (agent + gate), f"1/5 (1/{aim})"


def long_line(rounds):
    """Measure the memory that an agent's one endless line of output costs."""
    line = f"{sys.executable} -Sc 'for _ in range(100): print(end=\"x\" * 10**6)'"
    [ours] = medians(rounds, lambda: _nightcrew(1, agent=line))
    yield "Peak MB, an agent's 100 MB line", ours.megabytes, None, "150 (100)"
