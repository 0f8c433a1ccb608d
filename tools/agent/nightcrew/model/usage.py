"""What one agent run cost."""

from typing import Any

from nightcrew.model.agent_state import Spend
from nightcrew.model.document import Document
from nightcrew.model.state import State


class Usage(Document):
    spend: Spend
    """What today's total still lacks."""
    details: dict[str, Any]
    """For the history."""

    def record(self, state: State, component: str, task: str) -> None:
        """With no task, it was the planner's."""
        state.spend(component, self.spend)
        state.record(component, "attempt" if task else "plan", task=task, details=self.details)
