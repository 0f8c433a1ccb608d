"""A task, and the list that holds a component's tasks."""

import re
import shlex
from collections.abc import Iterable
from enum import StrEnum
from typing import Annotated, Any, Literal, NamedTuple, Self
from urllib.parse import quote

from pydantic import AliasChoices, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from nightcrew.model.document import FORMAT_VERSION, SPARSE, Command, Document, Model, Texts
from nightcrew.model.evidence import Evidence


class Status(StrEnum):
    PENDING = "pending"
    IN_PROGRESS = "in_progress"
    BLOCKED = "blocked"
    PENDING_TEST = "pending_test"
    TEST_FAILED = "test_failed"
    NEEDS_REVIEW = "needs_review"
    COMPLETED = "completed"
    FAILED = "failed"
    SKIPPED = "skipped"


class Priority(StrEnum):
    P0 = "P0"
    P1 = "P1"
    P2 = "P2"
    P3 = "P3"


STUCK = frozenset({Status.BLOCKED, Status.NEEDS_REVIEW, Status.FAILED, Status.SKIPPED})
CLOSED = frozenset({Status.COMPLETED, Status.SKIPPED})

_STATUS_WORDS = {
    **dict.fromkeys(("", "todo", "to_do", "open"), Status.PENDING),
    **dict.fromkeys(("done", "complete"), Status.COMPLETED),
    **dict.fromkeys(("cancelled", "canceled"), Status.SKIPPED),
    **{status.value.replace("_", ""): status for status in Status},
}
_PRIORITY_WORDS = {
    **dict.fromkeys(("0", "critical", "urgent", "highest"), Priority.P0),
    **dict.fromkeys(("1", "high"), Priority.P1),
    **dict.fromkeys(("2", "medium", "normal", ""), Priority.P2),
    **dict.fromkeys(("3", "low", "lowest"), Priority.P3),
}


def read_status(value: object) -> str:
    if (word := str(value)) not in _STATUS_WORDS:
        word = re.sub(r"[\s-]+", "_", word.strip().lower())
    return _STATUS_WORDS.get(word, word)


def read_priority(value: object) -> str:
    word = str(value).strip()
    return _PRIORITY_WORDS.get(word.lower(), word.upper())


def read_issue(value: object) -> object:
    """A number, from "#12" or a link too."""
    return re.sub(r"^(#|\S*/issues/)", "", value.strip()) or 0 if isinstance(value, str) else value


IssueNumber = Annotated[int, Field(ge=0), BeforeValidator(read_issue)]


class TaskRef(NamedTuple):
    component: str
    id: str

    def __str__(self) -> str:
        return f"{self.component}/{self.id}"

    @classmethod
    def parse(cls, text: str, default_component: str) -> Self:
        component, _, task_id = text.strip().rpartition("/")
        return cls(component or default_component, task_id)

    def seen_from(self, component: str) -> str:
        return self.id if component == self.component else str(self)

    @property
    def slug(self) -> str:
        """The reference as two parts of a path or a branch name, whatever a person typed as the id."""
        safe = re.sub(r"[^\w.-]", lambda match: quote(match[0], safe="").replace("~", "%7E"), self.id)
        dotted = re.sub(r"^\.|\.(?=\.|$|lock$)", "%2E", safe)
        return f"{self.component}/{dotted}"


class BacklogItem(Document):
    """The line of a backlog that a task was planned from."""

    text: str
    section: Annotated[str, SPARSE] = ""
    """The heading and the parent items above it."""
    planned_for: Annotated[str, SPARSE] = ""
    """The component whose plan it was, where that is not the task's own."""


SpecStatus = Literal["draft", "reviewing", "approved", "rejected"]
GoalStatus = Literal["active", "paused", "completed", "archived", "blocked"]


class Imported(Document):
    """Where it was imported from, so that it is not imported twice."""

    format: str
    source: str
    id: Annotated[str, SPARSE] = ""
    """Commands accept it in place of the task's own."""
    digest: str
    """Of its title there."""


class Goal(Document):
    model_config = ConfigDict(frozen=True, str_strip_whitespace=True)

    id: Annotated[str, Field(max_length=80)] = ""
    name: Annotated[str, Field(min_length=1, validation_alias=AliasChoices("name", "title"))]
    description: Annotated[str, SPARSE] = ""
    status: Annotated[GoalStatus, BeforeValidator(read_status)] = "active"
    """Runs take the tasks of active goals only."""
    priority: Annotated[Priority, BeforeValidator(read_priority)] = Priority.P2
    """Decides between tasks of equal priority."""
    reason: Annotated[str, SPARSE] = ""
    current: Annotated[bool, SPARSE] = False
    """Its tasks are taken first."""
    whole_project: Annotated[bool, SPARSE] = False
    """Its tasks may go to any component."""
    planned: Annotated[bool, SPARSE] = False
    """A planner has answered for it, so no run asks again."""
    imported: Annotated[Imported | None, SPARSE] = None

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


class PullRequest(Document):
    branch: str
    number: int = 0
    """0 until the forge has taken it."""
    url: str = ""
    note: Annotated[str, SPARSE] = ""
    """The agent's hand-over note, which joins progress.md at the merge."""


class Task(Document):
    model_config = ConfigDict(frozen=True, str_strip_whitespace=True)

    id: Annotated[str, Field(max_length=80)] = ""
    """Unique in its component. Given by nightcrew when left out."""
    title: Annotated[str, Field(min_length=1)]
    description: str = ""
    status: Annotated[Status, BeforeValidator(read_status)] = Status.PENDING
    priority: Annotated[Priority, BeforeValidator(read_priority)] = Priority.P2
    """P0 is taken first."""
    dependencies: Texts = Field(default_factory=list)
    """Tasks to complete first: ID in the same component, or COMPONENT/ID."""
    acceptance_criteria: Texts = Field(default_factory=list)
    verify: Annotated[Command, SPARSE] = ""
    """A shell command, run in the component's folder, that passes only when the task is done."""
    may_change_tests: Annotated[Texts, SPARSE] = Field(default_factory=list)
    """Existing tests that the task changes on purpose, relative to the component's folder."""
    category: Annotated[str, SPARSE] = ""
    assignee: Annotated[str, SPARSE] = ""
    """No run takes a task that is assigned to a person."""
    goal: Annotated[str, SPARSE] = ""
    """A goal's id, in any component."""
    model: Annotated[Model, SPARSE] = ""
    """MODEL, or CLI:MODEL, in place of the configured one."""
    spec_status: Annotated[SpecStatus | Literal[""], BeforeValidator(lambda value: str(value).lower()), SPARSE] = ""
    attempts: Annotated[int, Field(ge=0)] = 0
    reason: Annotated[str, SPARSE] = ""
    """Why the task is stuck, or why its last attempt did not land."""
    feedback: Annotated[str, SPARSE] = ""
    """What the next attempt is told."""
    kept_branch: Annotated[str, SPARSE] = ""
    """The branch with the latest work that did not land."""
    awaits_judge: Annotated[bool, SPARSE] = False
    """While `in_progress`: the agent is done, and `kept_branch` holds its work."""
    takeovers: Annotated[int, SPARSE] = 0
    """How many workers have died while they judged that work."""
    reopened: Annotated[bool, SPARSE] = False
    """A plan has reopened it after a conflict, and will not again."""
    backlog_item: Annotated[BacklogItem | None, SPARSE] = None
    issue: Annotated[IssueNumber, SPARSE] = 0
    """The issue that it was planned from."""
    repair: Annotated[bool, SPARSE] = False
    """It mends a red component."""
    pull_request: Annotated[PullRequest | None, SPARSE] = None
    evidence: Annotated[Evidence | None, SPARSE] = None
    completed_by: Annotated[str, SPARSE] = ""
    """The person who completed it by hand, or with `task verify`."""
    imported: Annotated[Imported | None, SPARSE] = None

    @field_validator("id")
    @classmethod
    def _usable_id(cls, value: str) -> str:
        if "/" in value or not value.isprintable():
            raise ValueError("an id cannot hold a slash or a control character")
        return value

    @property
    def untouched(self) -> bool:
        return self.status == Status.PENDING and self.attempts == 0 and not self.kept_branch

    @property
    def needs_person(self) -> bool:
        """A task that was skipped before any work was done is no longer wanted."""
        return self.status in STUCK and (self.status != Status.SKIPPED or bool(self.kept_branch))

    @property
    def awaits_merge(self) -> bool:
        return self.status == Status.NEEDS_REVIEW and self.pull_request is not None

    @property
    def can_be_decided(self) -> bool:
        """Whether a person may approve or reject it."""
        return self.status == Status.NEEDS_REVIEW or (self.status in STUCK and bool(self.kept_branch))

    def next_step(self, ref: TaskRef) -> str:
        """What a person can do about a task that is stuck."""
        if self.awaits_merge:
            return "merge or close its pull request"
        name = shlex.quote(str(ref))
        return {
            Status.FAILED: f"read `nightcrew task show {name}`, then `nightcrew task retry {name}`",
            Status.SKIPPED: f"`nightcrew task retry {name}` takes it up again",
            Status.BLOCKED: f'answer with `nightcrew task retry {name} --answer "..."`',
            Status.NEEDS_REVIEW: f"`nightcrew task review {name}`, then approve or reject it",
        }.get(self.status, "")

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


class TaskList(Document):
    """ai_docs/agent/COMPONENT/task_list.json"""

    version: int = FORMAT_VERSION
    goals: list[Goal] = Field(default_factory=list)
    tasks: list[Task] = Field(default_factory=list)

    @model_validator(mode="before")
    @classmethod
    def _bare_list(cls, data: Any) -> Any:
        return {"tasks": data} if isinstance(data, list) else data


def last_number(component: str, ids: Iterable[str]) -> int:
    pattern = re.compile(re.escape(component) + r"-([0-9]{1,9})")
    return max((int(match[1]) for task_id in ids if (match := pattern.fullmatch(task_id))), default=0)
