"""A run ends early when its time is up, or when a stop signal arrives."""

import math
import time

from nightcrew.config.forge import job_limit
from nightcrew.errors import Interrupted, OutOfTime
from nightcrew.flows.project import Project
from nightcrew.model.text import span
from nightcrew.system.stopping import Cancellation

# A CI job needs this much of its time for its install steps, and for putting work away.
_JOB_MARGIN_SECONDS = 20 * 60


class RunClock(Cancellation):
    """This is the cancellation of a whole run. Those of its tasks are nested in it."""

    def __init__(self, project: Project) -> None:
        super().__init__()
        self._shutdown = project.shutdown
        run_timeout = project.settings.limits.run_timeout
        time_in_job = _time_in_job(project)
        self._limit_name = "run_timeout" if run_timeout <= time_in_job else "what job_timeout allows"
        self._seconds_allowed = min(run_timeout, time_in_job)
        self._deadline = time.monotonic() + self._seconds_allowed

    @property
    def seconds_left(self) -> float:
        """This is how long the run may still go on."""
        return 0 if self._shutdown.has_begun else self._deadline - time.monotonic()

    def check(self, *, urgent_only: bool = False) -> None:
        """Raise if the run must end."""
        if self._shutdown.has_begun:
            raise Interrupted(self._shutdown.signal_number)
        if time.monotonic() >= self._deadline:
            raise OutOfTime(f"The run reached {self._limit_name} ({span(self._seconds_allowed)}).")
        super().check(urgent_only=urgent_only)


def _time_in_job(project: Project) -> float:
    """Return the seconds that a CI job leaves for work. Outside CI there is no such limit."""
    if not project.in_ci:
        return math.inf
    on_github = bool(project.forge and project.forge.is_github)
    limit = project.settings.limits.job_timeout or job_limit(on_github=on_github)
    return limit - min(_JOB_MARGIN_SECONDS, limit / 4)
