"""What one agent run cost."""

from typing import Any

from nightcrew.model.agent_state import Spend
from nightcrew.model.document import Document
from nightcrew.model.state import State


class Usage(Document):
    action: str
    """attempt, plan or review"""
    spend: Spend
    """What today's total still lacks."""
    details: dict[str, Any]
    """For the history."""

    def record(self, state: State, component: str, task: str) -> None:
        state.spend(component, self.spend)
        state.record(component, self.action, task=task, details=self.details)
