"""A review is the reviewing agent's answer."""

from typing import Annotated, Any

from pydantic import Field, StrictBool, ValidationError

from nightcrew.model import reading
from nightcrew.model.document import Document
from nightcrew.model.loose_json import as_text, loose_json, with_snake_case_keys

_FLAGS = {"true": True, "yes": True, "false": False, "no": False}


class Answer(Document):
    """An answer says whether the change meets one acceptance criterion."""

    number: Annotated[int, Field(ge=1)]
    """This is the criterion's number in the prompt."""
    met: StrictBool
    reason: Annotated[str, Field(pattern=r"\S")]
    """This says where the change meets the criterion, or what is missing."""


class Review(Document):
    """The reviewing agent writes its answers to .nightcrew/review.json."""

    criteria: list[Answer]
    """There is one answer for each criterion."""


def read_review(name: str, data: bytes) -> Review:
    """Return the review in the file `name`, forgiving the slips that have one meaning, or raise `BadFile`."""
    value = loose_json(name, data)
    if isinstance(value, list):
        value = {"criteria": value}
    if isinstance(value, dict):
        value = with_snake_case_keys(name, value)
        if isinstance(value.get("criteria"), list):
            value["criteria"] = [_forgiven_answer(name, answer) for answer in value["criteria"]]
    try:
        return Review.model_validate(value)
    except ValidationError as error:
        raise reading.invalid(name, error) from None


def _forgiven_answer(name: str, value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    answer = with_snake_case_keys(name, value)
    if isinstance(answer.get("met"), str):
        answer["met"] = _FLAGS.get(answer["met"].strip().lower(), answer["met"])
    if isinstance(answer.get("reason"), list | dict):
        answer["reason"] = as_text(answer["reason"])
    return answer
