"""Pushing finished work while it is judged, so that it outlives this machine."""

import math
import time
from contextlib import suppress

from nightcrew.config.forge import in_ci
from nightcrew.errors import NightcrewError, TryLater
from nightcrew.flows.develop.held_claim import HeldClaim
from nightcrew.flows.develop.keeping import keep
from nightcrew.flows.runtime.context import RunContext
from nightcrew.model.work import Work
from nightcrew.store.kept_work import KeptWork

# A CI runner's disk goes with it. A laptop's stays, so there a quick verdict saves the pushes.
_LAPTOP_DELAY = 10


class Checkpoints:
    def __init__(self, run: RunContext, hold: HeldClaim) -> None:
        self._run, self._hold = run, hold
        self._work: Work | None = None
        self._due = math.inf
        self._branches = [hold.task.kept_branch] if hold.task.awaits_judge else []

    def expect(self, work: Work | None) -> None:
        """The work that is about to be judged, if any is."""
        self._work = work if self._run.project.store.upstream.remote else None
        self._due = time.monotonic() + (0 if in_ci(self._run.project.environment.variables) else _LAPTOP_DELAY)

    def make_if_due(self) -> None:
        if not self._work or time.monotonic() < self._due:
            return
        hold, work, self._work = self._hold, self._work, None
        if branch := keep(self._run, hold.ref, hold.task, work, only_pushed=True):
            self._branches.append(branch)
            with suppress(TryLater):
                hold.transact(
                    f"keep {hold.ref} while it is judged",
                    lambda each: each.state.update(hold.ref, kept_branch=branch, awaits_judge=True),
                    in_passing=True,
                    patient=False,
                )

    def tidy(self) -> None:
        """Once the task has been let go."""
        with suppress(NightcrewError):
            if spent := set(self._branches) - {self._hold.task.kept_branch}:
                kept = KeptWork(self._run.project.store)
                kept.delete(spent & kept.untouched())
