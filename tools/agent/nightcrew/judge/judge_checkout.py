"""The clean checkout in which commits are judged."""

from nightcrew.judge.gates import GateRun, Gates
from nightcrew.judge.reports.coverage import Coverage, read_coverage
from nightcrew.judge.reports.report import Unreadable
from nightcrew.model.component import Component, Components
from nightcrew.system.git.checkout import Checkout
from nightcrew.system.git.repository import Repository
from nightcrew.system.git.trees import Change


class JudgeCheckout:
    def __init__(self, repository: Repository, checkout: Checkout, components: Components, gates: Gates) -> None:
        self._repository, self._gates = repository, gates
        self.checkout, self.components = checkout, components
        self._commit, self._last, self._loaded = "", "", 0.0
        self.setups: dict[str, GateRun] = {}
        """Those that have run since the commit was checked out."""

    def load(self, commit: str) -> None:
        self._commit, self.setups = "", {}
        self.checkout.reset(commit, only_caches=True)
        self._commit = self._last = commit
        self._loaded = (self.checkout.path / ".git").stat().st_ctime

    def tidy(self) -> None:
        """Ahead of the next load, once the agent has ended."""
        self._commit, self.setups = "", {}
        if self._last:
            self.checkout.reset_ahead(self._last, only_caches=True)

    def holds(self, commit: str) -> bool:
        return commit == self._commit

    def set_up(self, commit: str, component: Component) -> GateRun | None:
        """Check `commit` out unless it is, and run `setup`, dependencies first. Returns the one that failed."""
        if not self.holds(commit):
            self.load(commit)
        for each in self.components.with_dependencies([component.name]):
            if each.setup and each.name not in self.setups:
                self.setups[each.name] = self._gates.run(self.checkout.lend(), each, "setup", each.setup)
            if each.setup and not self.setups[each.name].ok:
                return self.setups[each.name]
        return None

    def run(self, commit: str, component: Component, gate: str, command: str) -> GateRun:
        """The gate's run, or that of a `setup` that failed before it."""
        return self.set_up(commit, component) or self._gates.run(self.checkout.lend(), component, gate, command)

    def coverage(self, component: Component) -> Coverage:
        path = self.checkout.path / component.path / component.coverage
        # One that is committed, or lies in a cache, is of some other run.
        if path.exists() and path.stat().st_ctime <= self._loaded:
            raise Unreadable("was not written by this run")
        return read_coverage(path)

    def leftovers(self, commit: str) -> list[Change]:
        """What the gates have changed in the checkout of `commit`."""
        return self._repository.changes(commit, self.checkout.snapshot()) if self.holds(commit) else []
