"""A review is the reviewing agent's answer."""

from typing import Annotated

from pydantic import Field, StrictBool

from nightcrew.model.document import Document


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
