"""The result is the coding agent's answer. It informs the commit and the judge, and proves nothing."""

from typing import Any

from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, field_validator
from pydantic_core import PydanticUseDefault

from nightcrew.model.document import Document

NO_REASON = "The agent gave no reason."


class Result(Document):
    """The coding agent may write its answer to .nightcrew/result.json."""

    summary: str = ""
    """This is the hand-over note for the next agent."""
    commit_subject: str = ""
    deleted: dict[str, str] = Field(default_factory=dict)
    """This gives the reason for each deleted file or folder."""
    changed_tests: dict[str, str] = Field(default_factory=dict)
    """This says, for each test file whose expectations were changed on purpose, why they were."""
    blocked: str = ""
    """A person must answer this question first."""
    already_done: str = ""
    """This says why the task needs no change."""

    @field_validator("blocked", "already_done", mode="before")
    @classmethod
    def _flag_as_sentence(cls, value: Any) -> Any:
        """Accept true or false where the agent was asked for a sentence."""
        if isinstance(value, bool):
            return NO_REASON if value else ""
        return value

    @field_validator("*", mode="wrap")
    @classmethod
    def _default_if_invalid(cls, value: Any, read: ValidatorFunctionWrapHandler) -> Any:
        """Ignore an invalid key, so that a slip such as `"deleted": []` does not lose the question in `blocked`."""
        try:
            return read(value)
        except ValidationError:
            raise PydanticUseDefault from None
