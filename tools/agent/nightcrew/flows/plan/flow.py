"""This is `nightcrew plan`: it adds the tasks that need no agent, and has the planner plan each component."""

from dataclasses import dataclass, field

from nightcrew.errors import Interrupted, NightcrewError, Paused
from nightcrew.flows.plan.inputs import OpenIssues, PlanInputs, read_inputs
from nightcrew.flows.plan.planner import Planned, Planner
from nightcrew.flows.report.outcome import Stop
from nightcrew.flows.runtime import prompts
from nightcrew.flows.runtime.agent_call import AgentCaller
from nightcrew.flows.runtime.context import RunContext
from nightcrew.flows.runtime.worker import start_worker
from nightcrew.model.claim import reopen_conflicts
from nightcrew.model.health import add_repair
from nightcrew.model.issue import Issue, marker
from nightcrew.model.notices import red_cause
from nightcrew.model.task import Task, TaskRef
from nightcrew.store.store import Store, Transaction

Tasks = list[tuple[TaskRef, Task]]


@dataclass
class PlanSummary:
    """This is all that one `plan` did."""

    plans: list[Planned] = field(default_factory=list)
    repairs: Tasks = field(default_factory=list)
    reopened: Tasks = field(default_factory=list)
    passed_over: list[Issue] = field(default_factory=list)
    stop: Stop | None = None

    @property
    def exit_code(self) -> int:
        """This is the exit code of what stopped the planning, or else 1 if a plan stayed invalid."""
        if self.stop and self.stop.exit_code:
            return self.stop.exit_code
        return 1 if any(planned.result == "invalid" for planned in self.plans) else 0


def plan(context: RunContext, names: list[str], *, force: bool) -> PlanSummary:
    """Turn the backlogs and the issues of these components into tasks."""
    return context.following_rules(lambda: _plan(context, names, force=force))


def _plan(context: RunContext, names: list[str], *, force: bool) -> PlanSummary:
    project = context.project
    instructions = prompts.instructions(project, prompts.PLANNING)
    all_inputs = [read_inputs(project.root, project.components.named(name), instructions) for name in names]
    caller = AgentCaller(project, context.observer.warn)
    summary = PlanSummary()
    project.sync.start_writing()
    project.require_rules_of(project.store.last_known_tip().code)
    try:
        with project.shutdown.listening(), context.forge_sync.updating(), start_worker(context) as worker:
            issues = context.forge_sync.ask(OpenIssues.on, "Issues are left for the next plan") or OpenIssues()
            summary.passed_over = issues.passed_over
            summary.repairs = _add_repairs(project.store, names, issues)
            summary.reopened = _reopen_conflicts(project.store, names)
            for inputs in all_inputs:
                planner = Planner(project, worker, caller, inputs, issues, context.clock, context.observer)
                try:
                    summary.plans.append(planner.plan(force=force))
                except Paused as paused:
                    # Another component, or its agent, may not be paused.
                    summary.stop = summary.stop or paused
    except (NightcrewError, Interrupted) as stop:
        summary.stop = stop
    return summary


def plan_goal(context: RunContext, goal: TaskRef) -> PlanSummary:
    """Turn a goal into tasks."""
    project = context.project
    instructions = prompts.instructions(project, prompts.PLANNING)
    inputs = PlanInputs(project.components.named(goal.component), instructions, files={}, goal=goal)
    caller = AgentCaller(project, context.observer.warn)
    try:
        with project.shutdown.listening(), start_worker(context) as worker:
            planner = Planner(project, worker, caller, inputs, OpenIssues(), context.clock, context.observer)
            return PlanSummary(plans=[planner.plan(force=True)])
    except (NightcrewError, Interrupted) as stop:
        return PlanSummary(stop=stop)


def _add_repairs(store: Store, names: list[str], issues: OpenIssues) -> Tasks:
    """Add a repair task for each red component. Its issue says all there is to plan, so no agent is paid for it."""
    numbers_by_marker = {issue.marker: issue.number for issue in issues.labelled}

    def add(transaction: Transaction) -> Tasks:
        added = []
        for name in names:
            issue_number = numbers_by_marker.get(marker(store.branch, red_cause(name)), 0)
            ref = add_repair(transaction.state, name, issue_number)
            if ref:
                added.append((ref, transaction.state[ref]))
        return added

    return store.transact("add repair tasks", add)


def _reopen_conflicts(store: Store, names: list[str]) -> Tasks:
    def reopen(transaction: Transaction) -> Tasks:
        refs = [ref for name in names for ref in reopen_conflicts(transaction.state, name)]
        return [(ref, transaction.state[ref]) for ref in refs]

    return store.transact("reopen conflicts", reopen)
