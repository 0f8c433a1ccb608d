"""Keeping the forge in step with the state. Trouble with the forge only ever warns."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

from nightcrew.errors import NightcrewError
from nightcrew.flows.project import Project
from nightcrew.flows.report import issues, pull_requests

if TYPE_CHECKING:
    from nightcrew.forge.forge import Forge

T = TypeVar("T")

_REST_SECONDS = 300


class ForgeSync:
    def __init__(self, project: Project, warn: Callable[[str], None], stopping: Callable[[], bool] = bool) -> None:
        self._project, self._warn, self._stopping = project, warn, stopping
        self._rest_until = 0.0

    def ask(self, question: Callable[["Forge"], T], otherwise: str) -> T | None:
        """`otherwise` says what a failure means for the user."""
        address = self._project.forge
        if not address or not address.token or self._stopping():
            return None
        from nightcrew.forge.connection import connect  # httpx is slow to import.

        try:
            with connect(address, self._project.secrets, self._sleep) as forge:
                return question(forge)
        except NightcrewError as error:
            self._rest_until = time.monotonic() + _REST_SECONDS
            self._warn(f"{otherwise}: {error}")
            return None

    def ask_in_passing(self, question: Callable[["Forge"], T], otherwise: str) -> T | None:
        """For one of many questions, where a forge that is down must not hold up each."""
        return self.ask(question, otherwise) if time.monotonic() >= self._rest_until else None

    def settle_pull_requests(self) -> None:
        store = self._project.store
        if self._project.forge and pull_requests.awaited(store.state(store.last_known_tip())):
            self.ask(lambda forge: pull_requests.settle(forge, store), "Pull requests wait for the next run")

    def update(self) -> None:
        self.settle_pull_requests()
        self.ask(lambda forge: issues.update(forge, self._project.store), "Issues wait for the next run")

    def update_in_passing(self) -> None:
        """Between tasks, where a forge that is down must not hold up each one."""
        if time.monotonic() >= self._rest_until:
            self.update()

    @contextmanager
    def updating(self) -> Iterator[None]:
        self.settle_pull_requests()
        try:
            yield
        finally:
            self.update()

    def dispatch(self, workflow: str, component: str) -> bool:
        def start(forge: "Forge") -> bool:
            forge.dispatch(workflow, self._project.store.branch, {"component": component})
            return True

        return bool(self.ask(start, f"{workflow} may not have started"))

    def _sleep(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            if self._stopping():
                raise NightcrewError("the run is stopping.")
            time.sleep(0.05)
