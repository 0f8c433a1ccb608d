"""A component's history is a list of events."""

from typing import Annotated, Any

from pydantic import AwareDatetime, Field

from nightcrew.model.document import FORMAT_VERSION, SPARSE, Document
from nightcrew.model.task import Status

LINK = "code_commit"
"""An event with this action links a commit to a task."""


class Event(Document):
    """An event is one line of ai_docs/agent/COMPONENT/history/YYYY-MM.jsonl."""

    version: int = FORMAT_VERSION
    time: AwareDatetime
    operator: str
    """This is the bot's name, or that of the person who ran the command."""
    action: str
    task: Annotated[str, SPARSE] = ""
    old_status: Annotated[Status | None, SPARSE] = None
    new_status: Annotated[Status | None, SPARSE] = None
    details: Annotated[dict[str, Any], SPARSE] = Field(default_factory=dict)
