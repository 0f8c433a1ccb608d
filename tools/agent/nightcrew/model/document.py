"""What all stored records share: unknown keys survive, and hand-typed ones are forgiven."""

import operator
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

FORMAT_VERSION = 1

# Left out of the file while empty, so that a task stays short enough to read.
SPARSE = Field(exclude_if=operator.not_)


def _as_list(value: Any) -> Any:
    if type(value) is list and all(value):
        return value
    items = [value] if isinstance(value, str | int) else value
    return [item for item in items if item not in ("", None)] if isinstance(items, list) else items


def _no_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("must not hold a NUL character")
    return text


def _model(text: str) -> str:
    if text.strip().rpartition(":")[2].startswith("-") or text.strip().startswith("-") or not text.isprintable():
        raise ValueError("it should be a model's id")
    return text.strip()


Model = Annotated[str, AfterValidator(_model)]
Texts = Annotated[list[str], BeforeValidator(_as_list)]
Command = Annotated[str, AfterValidator(_no_nul)]


class Document(BaseModel):
    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True, ser_json_inf_nan="constants", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _forgive(cls, data: Any) -> Any:
        """Read "Title" as "title", and null as not given."""
        known = cls.__pydantic_fields__
        if not isinstance(data, dict) or (data.keys() <= known.keys() and None not in data.values()):
            return data
        tidy = {}
        for key, value in data.items():
            name = key if key in known else key.strip().lower().replace(" ", "_").replace("-", "_")
            if name not in known or (name != key and name in data):
                tidy[key] = value
            elif value is not None:
                tidy[name] = value
        return tidy
