"""The preflight stops a run before any money is spent, if its tasks cannot be done or cannot be judged."""

import threading
from collections.abc import Callable

from nightcrew.errors import NeedsPerson
from nightcrew.flows.develop.choosing import can_judge
from nightcrew.flows.project import Project
from nightcrew.flows.runtime.agents import Agents
from nightcrew.flows.runtime.worker import Worker
from nightcrew.judge.baseline import Baseline
from nightcrew.judge.excuses import failures
from nightcrew.judge.gates import GateRun
from nightcrew.model import layout
from nightcrew.model.state import State
from nightcrew.model.task import TaskRef
from nightcrew.model.text import listed
from nightcrew.system.stopping import Cancellation


class Preflight:
    """This tries each component's gates on the base, once in a run. One worker does that for all, who wait for it."""

    def __init__(
        self,
        project: Project,
        agents: Agents,
        baseline: Baseline,
        cancellation: Cancellation,
        warn: Callable[[str], None],
    ) -> None:
        self.passed: frozenset[str] = frozenset()
        """These components are done. The set is replaced and never changed, so it is read without the lock."""
        self._project = project
        self._agents = agents
        self._baseline = baseline
        self._cancellation = cancellation
        self._warn = warn
        self._lock = threading.Lock()
        self._failure: BaseException | None = None

    def check(self, worker: Worker, state: State, base: str, refs: list[TaskRef]) -> None:
        """Raise unless these tasks can be done and judged. Warn of gates that are red already."""
        with self._lock:
            if self._failure:
                raise self._failure
            try:
                self._check_agents_and_commands(state, refs)
                self._try_gates(worker, state, base, refs)
            except BaseException as failure:
                self._failure = failure
                raise

    def _check_agents_and_commands(self, state: State, refs: list[TaskRef]) -> None:
        project = self._project
        last_attempt = project.settings.limits.max_retries
        for ref in refs:
            if not can_judge(project, ref, state[ref]):
                raise NeedsPerson(
                    f"There is nothing to judge {ref} by.",
                    advice=f"Set `test` under [components.{ref.component}] in {layout.CONFIG}, "
                    "or give the task a `verify` command.",
                )
            chain = project.agent_selector.for_task(ref.component, state[ref], last_attempt)
            self._agents.check_installed(chain, str(ref))
        self._agents.check_installed(project.agent_selector.for_review(), "the review")
        if project.settings.landing == "pull_request" and not (project.forge and project.forge.token):
            raise NeedsPerson(
                'landing = "pull_request" needs a remote on a forge, and NIGHTCREW_FORGE_TOKEN.',
                advice="Set that, or land on this machine with NIGHTCREW_LANDING=push and --local.",
            )

    def _try_gates(self, worker: Worker, state: State, base: str, refs: list[TaskRef]) -> None:
        names = {ref.component for ref in refs} - self.passed
        if not names:
            return
        worker.progress.begin("base", "Try the gates before any change", "base")
        components = self._project.components.with_dependants(names)
        in_repair = {ref.component for ref in refs if state[ref].repair}
        checkout = worker.judge_checkout(self._cancellation)
        for gate_run in self._baseline.preflight(checkout, base, components, in_repair):
            self._warn(_warning(gate_run))
        self.passed |= names


def _warning(gate_run: GateRun) -> str:
    """Say what a gate that is red on the base, or finds no tests there, means for the run."""
    if gate_run.found_no_tests:
        return (
            f"{gate_run.component} has no tests yet. A change lands if it adds one that passes, or passes its `verify`."
        )
    known_failures = failures(gate_run)
    if known_failures:
        return f"Before any change, {gate_run.headline}. These failures are excused: {listed(known_failures, 5)}"
    warning = f"Before any change, {gate_run.headline}. Only a change that mends that can land."
    if gate_run.gate == "test" and not gate_run.report:
        warning += " With {report} in `test`, its failures could be excused."
    return f"{warning} Log: {gate_run.log}"
