"""One line of a component's history."""

from typing import Annotated, Any

from pydantic import AwareDatetime, Field

from nightcrew.model.document import FORMAT_VERSION, SPARSE, Document
from nightcrew.model.task import Status

LINK = "code_commit"
"""The action by which a commit is linked to a task."""


class Event(Document):
    """A line of ai_docs/agent/COMPONENT/history/YYYY-MM.jsonl"""

    version: int = FORMAT_VERSION
    time: AwareDatetime
    operator: str
    """The bot's name, or the person who ran the command."""
    action: str
    task: Annotated[str, SPARSE] = ""
    old_status: Annotated[Status | None, SPARSE] = None
    new_status: Annotated[Status | None, SPARSE] = None
    details: Annotated[dict[str, Any], SPARSE] = Field(default_factory=dict)
