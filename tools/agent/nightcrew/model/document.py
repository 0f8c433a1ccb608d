"""All stored records share the base class and the field types of this module."""

import operator
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic_core import PydanticCustomError

FORMAT_VERSION = 1
KEY_TWICE = "key_twice"
"""This is the type of the validation error for a key that is given in two spellings."""

# Left out of the file while empty, so that a task stays short enough to read.
SPARSE = Field(exclude_if=operator.not_)


def _as_list(value: Any) -> Any:
    """Read a single value as a list of one, and drop a list's empty items."""
    # Nearly all values are clean lists, and a task list may hold thousands.
    if isinstance(value, list) and all(value):
        return value
    items = [value] if isinstance(value, str | int) else value
    if not isinstance(items, list):
        return value
    return [item for item in items if item not in ("", None)]


def _refuse_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("must not hold a NUL character")
    return text


def _model_id(text: str) -> str:
    """Return MODEL or CLI:MODEL without the space around it. Refuse one that a CLI would read as an option."""
    stripped = text.strip()
    model = stripped.rpartition(":")[2]
    if stripped.startswith("-") or model.startswith("-") or not text.isprintable():
        raise ValueError("it should be a model's id")
    return stripped


Model = Annotated[str, AfterValidator(_model_id)]
Texts = Annotated[list[str], BeforeValidator(_as_list)]
Command = Annotated[str, AfterValidator(_refuse_nul)]


class Document(BaseModel):
    """A document is a stored record. Its unknown keys survive a rewrite, and slips in typed ones are forgiven."""

    # The docstrings of a subclass and of its fields become the descriptions in the published schemas. To get
    # those of fields pydantic reads the source, which is slow, so `make generated` switches that on for itself.
    model_config = ConfigDict(
        extra="allow",
        coerce_numbers_to_str=True,
        ser_json_inf_nan="constants",
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _forgive(cls, data: Any) -> Any:
        """Read "Title" as "title", and null as not given. Refuse the two side by side, unless they agree."""
        known = cls.__pydantic_fields__
        if not isinstance(data, dict):
            return data
        # Nearly all records are nightcrew's own, and a list may hold thousands.
        if data.keys() <= known.keys() and None not in data.values():
            return data
        tidy = {}
        spellings: dict[str, str] = {}
        for key, value in data.items():
            name = key if key in known else key.strip().lower().replace(" ", "_").replace("-", "_")
            if name not in known:
                tidy[key] = value
            elif value is not None:
                first = spellings.setdefault(name, key)
                if tidy.setdefault(name, value) != value:
                    keys = {"first": first, "second": key}
                    raise PydanticCustomError(KEY_TWICE, 'has a key twice, as "{first}" and as "{second}".', keys)
        return tidy
