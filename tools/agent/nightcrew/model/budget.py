"""Daily caps on spending, summed over all components."""

from dataclasses import dataclass

from nightcrew.errors import TryLater
from nightcrew.model import pause
from nightcrew.model.agent_state import Spend
from nightcrew.model.state import State


@dataclass(frozen=True)
class Budget:
    """A cap of 0 is no cap."""

    agent_runs: int
    tokens: int
    cost: float

    @property
    def caps_usage(self) -> bool:
        return bool(self.tokens or self.cost)

    def overdrawn(self, spent: Spend) -> TryLater | None:
        for key, used, cap in (
            ("max_agent_runs_per_day", spent.agent_runs, self.agent_runs),
            ("max_tokens_per_day", spent.tokens, self.tokens),
            ("max_cost_per_day", spent.cost, self.cost),
        ):
            if cap and used >= cap:
                advice = "It starts again at midnight UTC, or raise it."
                return TryLater(f"Today's budget is spent: {key} is {cap:,}. {advice}")
        return None

    def count_agent_run(self, state: State, component: str) -> None:
        """Counted before the agent starts and never refunded, so that no crash can overspend."""
        if refusal := self.overdrawn(state.spent_today()):
            raise refusal
        pause.end_stop(state)
        state.spend(component, Spend(agent_runs=1))
