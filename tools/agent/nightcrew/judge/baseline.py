"""How the gates fare without the agent's change."""

from collections.abc import Iterable

from nightcrew.errors import NeedsPerson
from nightcrew.judge.bench import Bench
from nightcrew.judge.gates import GateRun
from nightcrew.model import layout
from nightcrew.model.component import Component
from nightcrew.model.text import tail
from nightcrew.system.repository import Repository


class Baseline:
    """One run's memory of gates, by the code that they ran on."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._runs: dict[tuple[str, str, str], GateRun] = {}
        self.by_products: set[str] = set()
        """Files that the gates write and the project does not ignore. They are nobody's work."""

    def survey(self, bench: Bench, base: str, components: Iterable[Component]) -> list[GateRun]:
        """Make sure that the gates can run at all. Returns those that are red."""
        red = []
        for component in components:
            if failed := bench.set_up(base, component):
                raise unusable(failed)
            runs = [self.of(bench, base, component, gate) for gate in component.checks]
            red += [run for run in runs if not run.ok]
        self.by_products |= {change.path for change in bench.leftovers(base) if change.old is None}
        return red

    def of(self, bench: Bench, base: str, component: Component, gate: str) -> GateRun:
        key = (self._repository.code_id(base), component.name, gate)
        if key not in self._runs:
            self._runs[key] = bench.run(base, component, gate, component.checks[gate])
        run = self._runs[key]
        if run.cannot_run or run.gate == "setup":
            raise unusable(run)
        return run


def unusable(run: GateRun) -> NeedsPerson:
    if not run.log.exists():
        return NeedsPerson(
            f"{run.output} Push it, or correct `path` under [components.{run.component}] in {layout.CONFIG}."
        )
    return NeedsPerson(
        f"`{run.gate}` of {run.component} cannot run, even without any change of an agent's:\n"
        f"$ {run.command}\n{tail(run.output, 1500)}\n"
        f"Install what it needs, or correct it under [components.{run.component}] in {layout.CONFIG}. "
        "It runs in a clean checkout: `copy_files` gives it ignored files, and `pass_env` variables."
    )
