"""How the gates fare without the agent's change."""

from collections.abc import Collection, Iterable

from nightcrew.errors import NeedsPerson
from nightcrew.judge.gates import GateRun
from nightcrew.judge.judge_checkout import JudgeCheckout
from nightcrew.model import layout
from nightcrew.model.component import Component
from nightcrew.model.text import tail
from nightcrew.system.git.repository import Repository

_Key = tuple[str, str, str]


class Baseline:
    """One run's memory of gates, by the code that they ran on. Another run may find other tools."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._code_ids: dict[str, str] = {}
        self._runs: dict[_Key, GateRun] = {}
        self._confirmed: set[_Key] = set()
        self.by_products: set[str] = set()
        """Files that the gates write and the project does not ignore. They are nobody's work."""

    def preflight(
        self, bench: JudgeCheckout, base: str, components: Iterable[Component], in_repair: Collection[str]
    ) -> list[GateRun]:
        """Make sure that the gates can run at all. Returns those that are red, or find no tests."""
        runs = []
        for component in components:
            if failed := bench.set_up(base, component):
                if failed.cannot_run or failed.component not in in_repair:
                    raise unusable(failed)
                runs.append(failed)
            else:
                runs += [self.of(bench, base, component, gate) for gate in component.checks]
        self.by_products |= {change.path for change in bench.leftovers(base) if change.old is None}
        return [run for run in runs if not run.ok or run.found_no_tests]

    def of(self, bench: JudgeCheckout, base: str, component: Component, gate: str) -> GateRun:
        key = self._key(base, component.name, gate)
        run = self._runs.get(key) or bench.run(base, component, gate, component.checks[gate])
        if run.cannot_run:
            raise unusable(run)
        return self._runs.setdefault(key, run)

    def confirmed(self, bench: JudgeCheckout, base: str, component: Component, gate: str) -> GateRun:
        """For a red gate: the better of two runs."""
        key, first = self._key(base, component.name, gate), self.of(bench, base, component, gate)
        if first.gate == "setup":
            raise unusable(self._runs.pop(key))
        if key not in self._confirmed and gate == "test" and first.exit_code is not None:
            bench.load(base)
            second = bench.run(base, component, gate, first.command)
            better = second.ok or 0 < len(second.failing_tests) < len(first.failing_tests)
            self._runs[key] = second if better else first
            self._confirmed.add(key)
        return self._runs[key]

    def counts_tests(self, component: Component) -> bool:
        """Whether its runner has ever said how many passed."""
        return any(run.passes for key, run in self._runs.copy().items() if key[1:] == (component.name, "test"))

    def learn(self, commit: str, runs: Iterable[GateRun]) -> None:
        """Work that has passed is likely to be the next base."""
        for run in runs:
            self._runs[key := self._key(commit, run.component, run.gate)] = run
            self._confirmed.add(key)

    def _key(self, commit: str, component: str, gate: str) -> _Key:
        if commit not in self._code_ids:
            self._code_ids[commit] = self._repository.code_id(commit)
        return self._code_ids[commit], component, gate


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
