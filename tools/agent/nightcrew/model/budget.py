"""The budget caps each day's spending, summed over all components."""

from dataclasses import dataclass

from nightcrew.errors import TryLater
from nightcrew.model import pause
from nightcrew.model.agent_state import Spend
from nightcrew.model.state import State


@dataclass(frozen=True)
class Budget:
    """A budget holds the daily caps. A cap of 0 is no cap."""

    agent_runs: int
    tokens: int
    cost: float

    @property
    def caps_usage(self) -> bool:
        """This is true if there is a cap on tokens or on cost."""
        return bool(self.tokens or self.cost)

    def overdrawn(self, spent: Spend) -> TryLater | None:
        """Return the error that refuses another agent run, if today's spend has reached a cap."""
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
        """Count one agent run against today's budget, or raise `TryLater` if that is spent.

        It is counted before the agent starts and never refunded, so that no crash can overspend.
        """
        refusal = self.overdrawn(state.spent_today())
        if refusal:
            raise refusal
        pause.end_stop(state)
        state.spend(component, Spend(agent_runs=1))
