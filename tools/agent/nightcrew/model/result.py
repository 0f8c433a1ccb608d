"""The coding agent's answer. It informs the commit and the judge, and proves nothing."""

from typing import Any

from pydantic import Field, field_validator

from nightcrew.model.document import Document


class Result(Document):
    """.nightcrew/result.json"""

    summary: str = ""
    """The hand-over note for the next agent."""
    commit_subject: str = ""
    deleted: dict[str, str] = Field(default_factory=dict)
    """For each deleted file or folder, the reason."""
    blocked: str = ""
    """The question that a person must answer first."""
    already_done: str = ""
    """Why the task needs no change."""

    @field_validator("blocked", "already_done", mode="before")
    @classmethod
    def _flag_as_sentence(cls, value: Any) -> Any:
        return {True: "The agent gave no reason.", False: ""}[value] if isinstance(value, bool) else value
