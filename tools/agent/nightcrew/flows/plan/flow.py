"""A backlog becomes tasks."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from nightcrew.config.agent_selector import AgentSpec, FallbackChain
from nightcrew.errors import Interrupted, NightcrewError, Paused
from nightcrew.flows.plan.answer import read_plan
from nightcrew.flows.plan.inputs import OpenIssues, PlanInputs, read_inputs
from nightcrew.flows.plan.prompt import for_planning
from nightcrew.flows.report.outcome import Stop
from nightcrew.flows.runtime import prompts
from nightcrew.flows.runtime.agent_call import call_with_fallback
from nightcrew.flows.runtime.context import RunContext
from nightcrew.flows.runtime.spending import Ledger
from nightcrew.flows.runtime.worker import Worker, start_worker
from nightcrew.model import goals, pause, reading
from nightcrew.model.backlog import Item
from nightcrew.model.claim import reopen_conflicts
from nightcrew.model.health import add_repair
from nightcrew.model.issue import Issue, marker
from nightcrew.model.notices import red_cause
from nightcrew.model.plan import InvalidPlan, Plan
from nightcrew.model.plan_merge import Merge, Merged
from nightcrew.model.state import State
from nightcrew.model.task import CLOSED, Task, TaskRef
from nightcrew.model.text import counted, one_line
from nightcrew.store.store import Store, Transaction

T = TypeVar("T")

_ISSUES_AT_ONCE = 20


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

    @property
    def unplanned(self) -> list[Item]:
        return [item for item in self.items if item.is_new and not item.elsewhere]


@dataclass
class PlanSummary:
    plans: list[Planned] = field(default_factory=list)
    repairs: list[tuple[TaskRef, Task]] = field(default_factory=list)
    reopened: list[tuple[TaskRef, Task]] = field(default_factory=list)
    passed_over: list[Issue] = field(default_factory=list)
    stop: Stop | None = None

    @property
    def exit_code(self) -> int:
        return (self.stop.exit_code if self.stop else 0) or int(any(p.result == "invalid" for p in self.plans))


def plan(run: RunContext, names: list[str], *, force: bool) -> PlanSummary:
    project, summary = run.project, PlanSummary()
    instructions = prompts.instructions(project.root, prompts.PLANNING)
    inputs = [read_inputs(project.root, project.components[name], instructions) for name in names]
    project.sync.start_writing()
    try:
        with run.stoppable(), run.tracker.updating(), start_worker(run) as worker:
            issues = run.tracker.ask(OpenIssues.on, "Issues are left for the next plan") or OpenIssues()
            summary.passed_over = issues.passed_over
            summary.repairs = _add_repairs(project.store, names, issues)
            summary.reopened = project.store.transact("reopen conflicts", lambda each: _reopen(each.state, names))
            for each in inputs:
                try:
                    summary.plans.append(Planning(worker, each, issues).do(force=force))
                except Paused as paused:
                    summary.stop = summary.stop or paused
    except (NightcrewError, Interrupted) as stop:
        summary.stop = stop
    return summary


def plan_goal(run: RunContext, goal: TaskRef) -> PlanSummary:
    project, summary = run.project, PlanSummary()
    instructions = prompts.instructions(project.root, prompts.PLANNING)
    inputs = PlanInputs(project.components.named(goal.component), instructions, {}, goal)
    try:
        with run.stoppable(), start_worker(run) as worker:
            summary.plans.append(Planning(worker, inputs, OpenIssues()).do(force=True))
    except (NightcrewError, Interrupted) as stop:
        summary.stop = stop
    return summary


def _reopen(state: State, names: list[str]) -> list[tuple[TaskRef, Task]]:
    return [(ref, state[ref]) for name in names for ref in reopen_conflicts(state, name)]


def _add_repairs(store: Store, names: list[str], issues: OpenIssues) -> list[tuple[TaskRef, Task]]:
    """A red component's issue says all there is to plan, so no agent is paid for it."""
    numbers = {issue.marker: issue.number for issue in issues.labelled}

    def add(transaction: Transaction) -> list[tuple[TaskRef, Task]]:
        state = transaction.state
        refs = (add_repair(state, name, numbers.get(marker(store.branch, red_cause(name)), 0)) for name in names)
        return [(ref, state[ref]) for ref in refs if ref]

    return store.transact("add repair tasks", add)


class Planning:
    def __init__(self, worker: Worker, inputs: PlanInputs, issues: OpenIssues) -> None:
        self._open_issues = issues
        self._issues: list[Issue] = []
        """Those that the planner is shown."""
        self._worker, self._inputs, self._name = worker, inputs, inputs.component.name
        self._run, self._project, self._store = worker.run, worker.run.project, worker.run.project.store
        self._lineup = self._project.agent_selector.for_planning(self._name)
        self._ledger = Ledger(worker.run, self._name)

    def do(self, *, force: bool) -> Planned:
        state, inputs = self._store.state(self._store.last_known_tip()), self._inputs
        last = state.of(self._name).agent_state
        issues = self._open_issues.to_plan(state, self._name, self._project.components.names)
        new = [issue for issue in issues if last.seen_issues.get(str(issue.number)) != issue.digest]
        self._issues = [*new, *(issue for issue in issues if issue not in new)][:_ISSUES_AT_ONCE]
        if not inputs.files and not issues and not inputs.goal:
            return Planned(self._name, "no_backlog", state)
        if not force and not new and inputs.digest(state) == last.planned_inputs:
            return Planned(self._name, "unchanged", state, items=inputs.backlog(state).items)
        self._run.agents.check_installed(self._lineup, "planning")
        self._worker.begin(self._name, f"Plan {inputs.goal.id if inputs.goal else 'the backlog'}", f"{self._name}/plan")
        try:
            return self._attempts(state)
        finally:
            if self._ledger.unwritten:
                self._transact(f"record what planning {self._name} cost", lambda _: None)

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

        def once(choice: AgentSpec) -> tuple[bytes | None, bool]:
            tip = self._store.last_known_tip()
            prompt = for_planning(self._project, self._inputs, self._issues, self._store.state(tip), errors, last_plan)
            worker.step("prepare")
            worker.clone.reset(tip.code)
            worker.ask(choice, agent := self._ledger.open(attempt, choice, self._lineup, "plan"), prompt, role)
            answer = worker.clone.answer("plan.json", reading.MAX_BYTES + 1)
            if silent := answer is None and agent.was_silent:
                worker.excuse_silence(agent)
            return answer, silent

        while True:
            answer, silent = call_with_fallback(worker, self._lineup, self._pay(self._lineup), once, self._pay)
            if not silent:
                return answer

    def _pay(self, lineup: FallbackChain) -> AgentSpec:
        def pay(transaction: Transaction) -> AgentSpec:
            if paused := pause.by_person(transaction.state, self._name):
                raise paused
            return self._run.agents.pay(transaction.state, self._name, lineup)

        self._worker.check_in()
        return self._transact(f"start planning {self._name}", pay)

    def _merge(self, plan: Plan) -> Planned:
        def merge(transaction: Transaction) -> Planned:
            state, inputs = transaction.state, self._inputs
            components, backlog = self._project.components, inputs.backlog(state)
            merged = Merge(state, self._name, components, backlog, self._issues, inputs.goal).apply(plan)
            if inputs.goal:
                goals.update(state, goals.find(state, str(inputs.goal)), planned=True)
            else:
                self._remember(state, merged)
            transaction.subject = f"plan {self._name}: {counted(len(merged.added), 'new task')}"
            return Planned(self._name, "planned", state, merged, inputs.backlog(state).items)

        return self._transact("plan", merge)

    def _remember(self, state: State, merged: Merged) -> None:
        record = state.of(self._name).agent_state
        record.planned_inputs = self._inputs.digest(state)
        seen = record.seen_issues | {str(issue.number): issue.digest for issue in self._issues}
        left = self._open_issues.to_plan(state, self._name, self._project.components.names)
        record.seen_issues = {number: seen[number] for issue in left if (number := str(issue.number)) in seen}
        record.passed_over = {str(i.number): one_line(i.title) for i in self._open_issues.passed_over[-50:]}
        if merged.added:
            earlier = (TaskRef.parse(text, self._name) for text in record.planned_tasks)
            still_open = [ref for ref in earlier if ref in state and state[ref].status not in CLOSED]
            record.planned_tasks = [ref.seen_from(self._name) for ref in (*still_open, *merged.added)]

    def _transact(self, subject: str, change: Callable[[Transaction], T]) -> T:
        """With what the planner has cost so far."""

        def with_spend(transaction: Transaction) -> tuple[T, State]:
            self._ledger.write(transaction.state)
            return change(transaction), transaction.state

        result, state = self._store.transact(subject, with_spend)
        self._ledger.written(state)
        return result
