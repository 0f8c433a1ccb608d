"""Daily caps on spending, summed over all components."""

from dataclasses import dataclass

from nightcrew.errors import TryLater
from nightcrew.model.agent_state import Spend
from nightcrew.model.state import State


@dataclass(frozen=True)
class Budget:
    """A cap of 0 is no cap."""

    agent_runs: int
    tokens: int
    cost: float

    def overdrawn(self, state: State) -> str:
        spent = state.spent_today()
        for key, used, cap in (
            ("max_agent_runs_per_day", spent.agent_runs, self.agent_runs),
            ("max_tokens_per_day", spent.tokens, self.tokens),
            ("max_cost_per_day", spent.cost, self.cost),
        ):
            if cap and used >= cap:
                return f"Today's budget is spent: {key} is {cap:,}. It starts again at midnight UTC, or raise it."
        return ""

    def count_agent_run(self, state: State, component: str) -> None:
        """Counted before the agent starts and never refunded, so that no crash can overspend."""
        if reason := self.overdrawn(state):
            raise TryLater(reason)
        state.spend(component, Spend(agent_runs=1))
