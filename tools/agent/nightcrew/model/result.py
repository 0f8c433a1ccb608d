"""The coding agent's answer. It informs the commit and the judge, and proves nothing."""

from typing import Any

from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, field_validator
from pydantic_core import PydanticUseDefault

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

    @field_validator("*", mode="wrap")
    @classmethod
    def _each_on_its_own(cls, value: Any, read: ValidatorFunctionWrapHandler) -> Any:
        """A slip such as `"deleted": []` must not lose the question in `blocked`."""
        try:
            return read(value)
        except ValidationError:
            raise PydanticUseDefault from None
