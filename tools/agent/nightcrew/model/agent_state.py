"""What is going on in a component, and what it has cost."""

from typing import Annotated, Literal, Self

from pydantic import AwareDatetime, BeforeValidator, Field, model_validator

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

    def __sub__(self, other: "Spend") -> Self:
        return self + Spend(agent_runs=-other.agent_runs, tokens=-other.tokens, cost=-other.cost)


class Green(Document):
    commit: str
    fingerprint: str
    """A digest of the files that bear on the component. Comparing it needs no history."""


class Red(Green):
    gate: str
    failing: list[str] = Field(default_factory=list)
    output: str = ""
    repair: Annotated[str, SPARSE] = ""
    """The task that was made to mend it."""


class Deploy(Green):
    """The newest commit that staging has been sent, with whatever success."""

    status: Literal["started", "deployed", "failed"]
    lease: Annotated[Lease | None, SPARSE] = None
    output: Annotated[str, SPARSE] = ""


class Stopped(Document):
    cause: Literal["refused", "quota"]
    message: str
    until: Annotated[AwareDatetime | None, SPARSE] = None
    """When the first of its agents may start again."""


class Quota(Document):
    until: Annotated[AwareDatetime | None, SPARSE] = None
    """The agent does not start before then, in any component."""
    times: int = 1
    """Pauses in a row."""


class Pause(Document):
    by: str = "an edit of agent_state.json"
    since: Annotated[AwareDatetime | None, SPARSE] = None
    reason: Annotated[str, SPARSE] = ""


class AgentState(Document):
    """ai_docs/agent/COMPONENT/agent_state.json"""

    version: int = FORMAT_VERSION
    status: Annotated[Literal["idle", "in_progress", "paused"], BeforeValidator(read_status)] = "idle"
    """Set by hand, `idle` frees all claims and ends a pause, and `paused` starts one."""
    pause: Annotated[Pause | None, SPARSE] = None
    claims: dict[str, Lease] = Field(default_factory=dict)
    """By task id."""
    spend: dict[str, Spend] = Field(default_factory=dict)
    """By UTC day, for the last week. History has the rest."""
    last_run: Annotated[AwareDatetime | None, SPARSE] = None
    """When a worker last let go of a task."""
    planned_inputs: Annotated[str, SPARSE] = ""
    """A digest of what the last plan was made from."""
    planned_tasks: Annotated[list[str], SPARSE] = Field(default_factory=list)
    """The checklist in the plan's issue."""
    seen_issues: Annotated[dict[str, str], SPARSE] = Field(default_factory=dict)
    """Digests, by number, of the issues that the last plan was shown and made no task of."""
    passed_over: Annotated[dict[str, str], SPARSE] = Field(default_factory=dict)
    """Titles, by number, of maintainers' issues that lacked the label at the last plan."""
    green: Annotated[Green | None, SPARSE] = None
    """The last test run on the branch, if it passed."""
    red: Annotated[Red | None, SPARSE] = None
    """The last test run on the branch, if it failed."""
    deploy: Annotated[Deploy | None, SPARSE] = None
    stopped: Annotated[Stopped | None, SPARSE] = None
    """Why the agent CLI last refused to work, until it works again."""
    quotas: Annotated[dict[str, Quota], SPARSE] = Field(default_factory=dict)
    """By the names of agents whose quota was spent, until they work again."""

    @model_validator(mode="after")
    def _obey_status(self) -> Self:
        if self.status == "idle":
            self.claims = {}
        if self.status != "paused":
            self.pause = None
            if self.stopped and self.stopped.until:
                self.stopped.until, self.quotas = None, {}
        elif not self._is_paused:
            self.pause = Pause()
        return self

    def settle(self) -> None:
        """Have `status` follow a change to the claims or to a pause."""
        self.status = "paused" if self._is_paused else "in_progress" if self.claims else "idle"

    @property
    def _is_paused(self) -> bool:
        return bool(self.pause or (self.stopped and self.stopped.until))
