"""Recording agent runs in the state."""

from dataclasses import dataclass
from datetime import timedelta

from nightcrew.agents.supervisor import AgentRun
from nightcrew.config.agent_selector import AgentSpec, FallbackChain
from nightcrew.errors import NeedsPerson, QuotaSpent
from nightcrew.flows.runtime.context import RunContext
from nightcrew.model import pause
from nightcrew.model.agent_state import Stopped
from nightcrew.model.state import State
from nightcrew.model.usage import Usage


@dataclass(frozen=True)
class _Entry:
    attempt: int
    choice: AgentSpec
    lineup: FallbackChain
    action: str


class Ledger:
    """The agent runs for one task, or with no task for one plan, that the state does not know of yet."""

    def __init__(self, run: RunContext, component: str, task: str = "") -> None:
        self._run, self._component, self._task = run, component, task
        self._open: dict[AgentRun, _Entry] = {}

    def open(self, attempt: int, choice: AgentSpec, lineup: FallbackChain, action: str) -> AgentRun:
        self._open[agent := AgentRun(name=choice.name)] = _Entry(attempt, choice, lineup, action)
        self._run.meter.unrecorded.add(agent)
        return agent

    @property
    def unwritten(self) -> list[Usage]:
        """Of the agent runs that have ended."""
        return [self._usage(agent) for agent in self._open if agent.ended]

    def write(self, state: State) -> None:
        """Part of a transaction. Call `written` once that has gone through."""
        for agent in self._open:
            if agent.ended:
                self._usage(agent).record(state, self._component, self._task)
                self._note_fault(state, agent)
            elif self._run.budget.caps_usage and agent.spend != agent.counted:
                state.spend(self._component, agent.uncounted)

    def written(self, state: State) -> None:
        for agent in list(self._open):
            if agent.ended:
                del self._open[agent]
                self._run.meter.unrecorded.discard(agent)
            elif self._run.budget.caps_usage:
                agent.counted = agent.spend
        self._run.meter.recorded = state.spent_today()

    def _usage(self, agent: AgentRun) -> Usage:
        entry = self._open[agent]
        details = {"attempt": entry.attempt, "cli": entry.choice.cli, "model": entry.choice.model, **agent.figures}
        fault = {"cut_short": True} if agent.fault else {}
        return Usage(action=entry.action, spend=agent.uncounted, details=details | fault)

    def _note_fault(self, state: State, agent: AgentRun) -> None:
        if isinstance(agent.fault, QuotaSpent):
            first = timedelta(seconds=self._run.limits.quota_pause)
            pause.quota_spent(state, self._component, agent.name, agent.fault.until, first)
            if paused := pause.by_quota(state, [choice.name for choice in self._open[agent].lineup]):
                state.set_stopped(self._component, Stopped(cause="quota", message=str(agent.fault), until=paused.until))
        elif pause.by_quota(state, [agent.name]):
            # It started before the pause did, so it says nothing of the quota now.
            return
        elif isinstance(agent.fault, NeedsPerson):
            state.set_stopped(self._component, Stopped(cause="refused", message=str(agent.fault)))
        elif not agent.fault and (agent.exit_code == 0 or not agent.was_silent):
            pause.forget_quota(state, agent.name)
            state.set_stopped(self._component, None)
