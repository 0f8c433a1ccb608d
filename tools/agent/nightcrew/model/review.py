"""The reviewing agent's answer."""

from typing import Annotated

from pydantic import Field, StrictBool

from nightcrew.model.document import Document


class Answer(Document):
    number: Annotated[int, Field(ge=1)]
    """The criterion's, in the prompt."""
    met: StrictBool
    reason: Annotated[str, Field(pattern=r"\S")]
    """Where the change meets it, or what is missing."""


class Review(Document):
    """.nightcrew/review.json"""

    criteria: list[Answer]
    """One answer for each."""
