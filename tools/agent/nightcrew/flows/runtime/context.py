"""A command that runs agents or gates hands its flow a context."""

import os
from datetime import UTC, datetime

from nightcrew.flows.project import Project
from nightcrew.flows.report.forge_sync import ForgeSync
from nightcrew.flows.report.notify import Notifier
from nightcrew.flows.report.progress import Observer
from nightcrew.flows.runtime.clock import RunClock


class RunContext:
    """This holds what lasts for the whole command: the project, the clock, and the ways to report.

    Only the functions that start a flow take it. They give each of their parts what that part needs.
    """

    def __init__(self, project: Project, observer: Observer) -> None:
        self.project = project
        self.clock = RunClock(project)
        self.observer = observer
        self.logs = project.work_dir / "logs" / f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{os.getpid()}"
        self.notifier = Notifier(project, observer.warn)
        self.forge_sync = ForgeSync(project, observer.warn)
