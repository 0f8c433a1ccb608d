"""Recording an agent run in the state."""

from nightcrew.agents.supervisor import AgentRun
from nightcrew.config.settings import AgentSettings
from nightcrew.errors import NeedsPerson, QuotaSpent
from nightcrew.model.agent_state import Stopped
from nightcrew.model.state import State


def record(state: State, component: str, run: AgentRun, agent: AgentSettings, task: str = "", attempt: int = 0) -> None:
    """With no task, it was the planner's."""
    state.spend(component, run.spend)
    details = {"attempt": attempt, "cli": agent.cli, "model": agent.model, **run.figures}
    state.record(component, "attempt" if task else "plan", task=task, details=details)
    if isinstance(run.fault, NeedsPerson | QuotaSpent):
        cause = "quota" if isinstance(run.fault, QuotaSpent) else "refused"
        state.set_stopped(component, Stopped(cause=cause, message=str(run.fault)))
    elif not run.fault and (run.exit_code == 0 or not run.was_silent):
        state.set_stopped(component, None)
