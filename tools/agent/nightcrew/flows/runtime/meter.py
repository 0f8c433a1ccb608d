"""Today's spending as one run knows it: what the state says, and what its agents have reported since."""

from nightcrew.agents.supervisor import AgentRun
from nightcrew.errors import TryLater
from nightcrew.model.agent_state import Spend
from nightcrew.model.budget import Budget


class Meter:
    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self.recorded = Spend()
        self.unrecorded: set[AgentRun] = set()

    @property
    def cost_left(self) -> float:
        """0 with no cap."""
        spent = self.recorded.cost + sum(agent.uncounted.cost for agent in self.unrecorded.copy())
        return max(self._budget.cost - spent, 1e-6) if self._budget.cost else 0

    def overdrawn(self) -> TryLater | None:
        """By tokens or cost. An agent run that has been counted may finish."""
        if not self._budget.caps_usage:
            return None
        recorded = Spend(tokens=self.recorded.tokens, cost=self.recorded.cost)
        return self._budget.overdrawn(sum((agent.uncounted for agent in self.unrecorded.copy()), recorded))
