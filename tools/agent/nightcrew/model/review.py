"""This module holds what the reviewing agent is asked, and its answer, which is a review."""

from typing import Annotated, Any, NamedTuple

from pydantic import Field, StrictBool, ValidationError

from nightcrew.model import reading
from nightcrew.model.document import Document
from nightcrew.model.loose_json import as_text, loose_json, with_snake_case_keys

_FLAGS = {"true": True, "yes": True, "false": False, "no": False, "none": False}


class Questions(NamedTuple):
    """The reviewer answers each of these by its number. The numbers run on from the first list into the second."""

    criteria: list[str]
    changed_tests: list[str]
    """Of each, the reviewer is asked whether the task asks for the change."""

    def by_number(self) -> dict[int, str]:
        """Return all questions by their numbers."""
        return dict(enumerate([*self.criteria, *self.changed_tests], 1))


class Answer(Document):
    """An answer says whether the change meets one acceptance criterion, or whether the task asks for a changed test."""

    number: Annotated[int, Field(ge=1)]
    """This is the criterion's number in the prompt."""
    met: StrictBool
    reason: Annotated[str, Field(pattern=r"\S")]
    """This says where the change meets the criterion, or what is missing."""


class BentLogic(Document):
    """This says whether the general logic was bent to fit a test that disagrees with the task."""

    found: StrictBool
    reason: str = ""
    """This names the lines and the test."""


class Review(Document):
    """The reviewing agent writes its answers to .nightcrew/review.json."""

    criteria: list[Answer]
    """There is one answer for each number in the prompt."""
    bent_logic: BentLogic | None = None


def read_review(name: str, data: bytes) -> Review:
    """Return the review in the file `name`, forgiving the slips that have one meaning, or raise `BadFile`."""
    value = loose_json(name, data)
    if isinstance(value, list):
        value = {"criteria": value}
    if isinstance(value, dict):
        value = with_snake_case_keys(name, value)
        if isinstance(value.get("criteria"), list):
            value["criteria"] = [_forgiven_answer(name, answer, "met") for answer in value["criteria"]]
        if isinstance(value.get("bent_logic"), bool | str):
            value["bent_logic"] = {"found": value["bent_logic"]}
        value["bent_logic"] = _forgiven_answer(name, value.get("bent_logic"), "found")
    try:
        return Review.model_validate(value)
    except ValidationError as error:
        raise reading.invalid(name, error) from None


def _forgiven_answer(name: str, value: Any, flag: str) -> Any:
    if not isinstance(value, dict):
        return value
    answer = with_snake_case_keys(name, value)
    if isinstance(answer.get(flag), str):
        answer[flag] = _FLAGS.get(answer[flag].strip().lower(), answer[flag])
    if flag == "found" and answer.get("reason") is None:
        answer["reason"] = ""
    if isinstance(answer.get("reason"), list | dict):
        answer["reason"] = as_text(answer["reason"])
    return answer
