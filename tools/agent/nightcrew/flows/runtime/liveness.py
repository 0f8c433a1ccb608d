"""Who this run is as the holder of leases, and which other holders are known to be dead."""

import time
from datetime import timedelta
from secrets import token_hex

from nightcrew.config.forge import this_ci_run
from nightcrew.flows.project import Project
from nightcrew.flows.report.forge_sync import ForgeSync
from nightcrew.model.lease import CiRun, Claimant, Holder
from nightcrew.system.process import machine

_ASK_AGAIN_SECONDS = 30


class Liveness:
    def __init__(self, project: Project, tracker: ForgeSync | None = None) -> None:
        """Without a tracker it needs no network."""
        self._tracker, self._own = tracker, this_ci_run(project.environment.variables)
        self._answers: dict[tuple[int, int], tuple[float, bool]] = {}

    def claimant(self, seconds: float) -> Claimant:
        holder = machine.this_process().model_copy(update={"ci_run": self._own})
        if self._own:
            holder.name += f" (CI run {self._own.id})"
        return Claimant(holder, token_hex(8), timedelta(seconds=seconds), self.known_dead)

    def known_dead(self, holder: Holder) -> bool:
        return machine.known_dead(holder) or bool(holder.ci_run and self._has_ended(holder.ci_run))

    def _has_ended(self, run: CiRun) -> bool:
        if not self._tracker or run == self._own:
            return False
        asked, ended = self._answers.get((run.id, run.attempt), (None, False))
        if not ended and (asked is None or time.monotonic() - asked > _ASK_AGAIN_SECONDS):
            otherwise = f"The claims of CI run {run.id} stand until they expire"
            ended = bool(self._tracker.ask_in_passing(lambda forge: forge.has_ended(run), otherwise))
            self._answers[run.id, run.attempt] = time.monotonic(), ended
        return ended
