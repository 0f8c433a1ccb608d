"""What the workers of one run share: the clock, the limits, the logs and the stop signal."""

import math
import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from nightcrew.config.forge import in_ci, job_limit
from nightcrew.errors import Interrupted, OutOfTime
from nightcrew.flows.project import Project
from nightcrew.flows.report.forge_sync import ForgeSync
from nightcrew.flows.report.notify import Notifier
from nightcrew.flows.report.progress import Observer
from nightcrew.flows.runtime.agents import Agents
from nightcrew.flows.runtime.liveness import Liveness
from nightcrew.flows.runtime.meter import Meter
from nightcrew.judge.baseline import Baseline
from nightcrew.judge.policy import Policy
from nightcrew.judge.protection import Protection
from nightcrew.model.text import span
from nightcrew.store.batch import Batch
from nightcrew.system import deadline

_JOB_MARGIN = 20 * 60
# A cancelled CI job is killed after 7.5 seconds.
_GRACE_SECONDS = 5.5


class RunContext:
    def __init__(self, project: Project, observer: Observer) -> None:
        settings, limits, components = project.settings, project.settings.limits, project.components
        self.project, self.observer, self.limits = project, observer, limits
        self.agents = Agents(project)
        self.notifier = Notifier(project, observer.warn)
        self.budget = project.budget
        protection = Protection(project.root, components, settings.protect, settings.notify)
        self.policy = Policy(project.repository, components, protection, project.secrets, limits.max_file_size)
        self.baseline = Baseline(project.repository)
        self.logs = project.work_dir / "logs" / f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{os.getpid()}"
        self.silent_agent_runs = 0
        self._time_allowed = min(limits.run_timeout, _time_in_job(project))
        self._deadline = time.monotonic() + self._time_allowed
        self._signal = 0
        self.tracker = ForgeSync(project, observer.warn, lambda: bool(self._signal))
        self.liveness = Liveness(project, self.tracker)
        self.batch = Batch(project.store)
        self.meter = Meter(self.budget)
        # A CI runner's disk goes with it, so there a landing is worth a longer wait.
        self.outage_timeout = limits.outage_timeout or (600 if in_ci(project.environment.variables) else 15)

    @property
    def seconds_left(self) -> float:
        return 0 if self._signal else self._deadline - time.monotonic()

    def check_in(self) -> None:
        if self._signal:
            raise Interrupted(self._signal)
        if self.seconds_left <= 0:
            limit = "run_timeout" if self._time_allowed == self.limits.run_timeout else "what job_timeout allows"
            raise OutOfTime(f"The run reached {limit} ({span(self._time_allowed)}).")

    @contextmanager
    def stoppable(self) -> Iterator[None]:
        """Have a signal stop the run at its next check-in, never half-way through a write."""

        def note(number: int, _: object) -> None:
            self._signal = number
            deadline.end_within(_GRACE_SECONDS)

        # Under nohup a hang-up stays ignored.
        hang_up = [signal.SIGHUP] if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN else []
        before = {number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM, *hang_up)}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)


def _time_in_job(project: Project) -> float:
    """A CI job's limit, less a margin for its install steps and for putting work away."""
    if not in_ci(project.environment.variables):
        return math.inf
    limit = project.settings.limits.job_timeout or job_limit(on_github=bool(project.forge and project.forge.is_github))
    return limit - min(_JOB_MARGIN, limit / 4)
