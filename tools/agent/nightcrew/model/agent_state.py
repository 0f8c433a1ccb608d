"""What is going on in a component, and what it has cost."""

from typing import Annotated, Literal, Self

from pydantic import AwareDatetime, BeforeValidator, Field

from nightcrew.model.document import FORMAT_VERSION, SPARSE, Document
from nightcrew.model.lease import Lease
from nightcrew.model.task import read_status


class Spend(Document):
    agent_runs: int = 0
    tokens: int = 0
    cost: float = 0
    """US dollars, where the agent CLI reports them."""

    def __add__(self, other: "Spend") -> Self:
        total = {
            "agent_runs": self.agent_runs + other.agent_runs,
            "tokens": self.tokens + other.tokens,
            "cost": round(self.cost + other.cost, 6),
        }
        return self.model_copy(update=total)


class AgentState(Document):
    """ai_docs/agent/COMPONENT/agent_state.json"""

    version: int = FORMAT_VERSION
    status: Annotated[Literal["idle", "in_progress", "paused"], BeforeValidator(read_status)] = "idle"
    claims: dict[str, Lease] = Field(default_factory=dict)
    """By task id."""
    spend: dict[str, Spend] = Field(default_factory=dict)
    """By UTC day, for the last week. History has the rest."""
    last_run: Annotated[AwareDatetime | None, SPARSE] = None
    """When a worker last let go of a task."""
    planned_inputs: Annotated[str, SPARSE] = ""
    """A digest of what the last plan was made from."""
