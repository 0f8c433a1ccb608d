"""A backlog becomes tasks."""

from dataclasses import dataclass, field
from typing import Literal

from nightcrew.agents.supervisor import AgentRun
from nightcrew.errors import Interrupted, NightcrewError
from nightcrew.flows import prompts
from nightcrew.flows.outcome import Stop
from nightcrew.flows.plan_answer import read_plan
from nightcrew.flows.plan_inputs import PlanInputs, read_inputs
from nightcrew.flows.run import Run
from nightcrew.flows.worker import Worker, hire
from nightcrew.model import reading
from nightcrew.model.backlog import Item
from nightcrew.model.plan import InvalidPlan, Merge, Merged, Plan
from nightcrew.model.state import State
from nightcrew.model.text import counted
from nightcrew.store.store import Transaction


@dataclass(frozen=True)
class Planned:
    """What planning one component came to."""

    component: str
    result: Literal["planned", "unchanged", "no_backlog", "invalid"]
    state: State
    merged: Merged = field(default_factory=Merged)
    items: list[Item] = field(default_factory=list)
    """The backlog, as it stands afterwards."""
    errors: str = ""


@dataclass
class PlanSummary:
    plans: list[Planned] = field(default_factory=list)
    stop: Stop | None = None

    @property
    def exit_code(self) -> int:
        return (self.stop.exit_code if self.stop else 0) or int(any(p.result == "invalid" for p in self.plans))


def plan(run: Run, names: list[str], *, force: bool) -> PlanSummary:
    project, summary = run.project, PlanSummary()
    instructions = prompts.instructions(project.root, prompts.PLANNING)
    inputs = [read_inputs(project.root, project.components[name], instructions) for name in names]
    project.sync.start_writing()
    try:
        with run.stoppable(), hire(run) as worker:
            for each in inputs:
                summary.plans.append(Planning(worker, each).do(force=force))
    except (NightcrewError, Interrupted) as stop:
        summary.stop = stop
    return summary


class Planning:
    def __init__(self, worker: Worker, inputs: PlanInputs) -> None:
        self._worker, self._inputs, self._name = worker, inputs, inputs.component.name
        self._run, self._project, self._store = worker.run, worker.run.project, worker.run.project.store
        self._unrecorded: list[AgentRun] = []

    def do(self, *, force: bool) -> Planned:
        state, inputs = self._store.state(self._store.last_known_tip()), self._inputs
        if not inputs.files:
            return Planned(self._name, "no_backlog", state)
        if not force and inputs.digest(state) == state.of(self._name).agent_state.planned_inputs:
            return Planned(self._name, "unchanged", state, items=inputs.backlog(state).items)
        self._run.adapter.executable()
        self._worker.begin(self._name, "Plan the backlog", f"{self._name}/plan")
        try:
            return self._attempts(state)
        finally:
            if self._unrecorded:
                self._store.transact(f"record what planning {self._name} cost", self._record_spend)

    def _attempts(self, state: State) -> Planned:
        errors, answer, tries = "", None, self._run.limits.max_retries
        for attempt in range(1, tries + 1):
            self._worker.activity.attempt = f"{attempt}/{tries}"
            answer = self._ask(attempt, errors, (answer or b"").decode(errors="replace"))
            try:
                return self._merge(read_plan(answer))
            except InvalidPlan as invalid:
                errors = str(invalid)
                self._run.observer.warn(f"The plan for {self._name} is invalid (attempt {attempt}/{tries}).")
                self._run.observer.quote(errors)
        return Planned(self._name, "invalid", state, errors=errors)

    def _ask(self, attempt: int, errors: str, last_plan: str) -> bytes | None:
        worker = self._worker
        role = {
            "NIGHTCREW_ROLE": "plan",
            "NIGHTCREW_COMPONENT": self._name,
            "NIGHTCREW_ATTEMPT": str(attempt),
        }
        while True:
            worker.check_in()
            worker.step("prepare")
            seen = self._store.transact(f"start planning {self._name}", self._pay)
            self._unrecorded = [agent := AgentRun()]
            worker.clone.reset(seen.tip.code)
            worker.ask(agent, prompts.for_planning(self._project, self._inputs, seen.state, errors, last_plan), role)
            answer = worker.clone.answer("plan.json", reading.MAX_BYTES + 1)
            if answer is not None or not agent.was_silent:
                return answer
            worker.excuse_silence(agent)

    def _pay(self, transaction: Transaction) -> Transaction:
        self._record_spend(transaction)
        self._run.budget.count_agent_run(transaction.state, self._name)
        return transaction

    def _merge(self, plan: Plan) -> Planned:
        shared = [component.name for component in self._project.components if component.shared]

        def merge(transaction: Transaction) -> Planned:
            state, inputs = transaction.state, self._inputs
            merged = Merge(state, self._name, shared, inputs.backlog(state)).apply(plan)
            self._record_spend(transaction)
            state.of(self._name).agent_state.planned_inputs = inputs.digest(state)
            transaction.subject = f"plan {self._name}: {counted(len(merged.added), 'new task')}"
            return Planned(self._name, "planned", state, merged, inputs.backlog(state).items)

        planned = self._store.transact("plan", merge)
        self._unrecorded = []
        return planned

    def _record_spend(self, transaction: Transaction) -> None:
        settings = self._project.settings.agent
        for agent in self._unrecorded:
            transaction.state.spend(self._name, agent.spend)
            details = {"cli": settings.cli, "model": settings.model, **agent.figures}
            transaction.state.record(self._name, "plan", details=details)
