"""Turning a file's bytes into values, with errors that name the file, the place and the fix."""

import json
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from nightcrew.errors import NeedsPerson
from nightcrew.model.document import FORMAT_VERSION, Document
from nightcrew.model.text import one_line

D = TypeVar("D", bound=Document)

MAX_BYTES = 50 * 2**20
MAX_DEPTH = 100

_NESTING = frozenset((dict, list))
_SYNONYMS = dict.fromkeys(("depends_on", "dependson", "deps", "requires", "blocked_by"), "dependencies")


class BadFile(NeedsPerson):
    def __init__(self, name: str, problem: str, *, advice: str = "") -> None:
        super().__init__(f"{name}: {problem}", advice=advice)


class TooNew(BadFile):
    def __init__(self, name: str, version: float) -> None:
        reads = f"this nightcrew reads format {FORMAT_VERSION} and older"
        super().__init__(name, f"version is {version:g}, and {reads}. Upgrade nightcrew.")
        self.version = version


def text_of(name: str, data: bytes) -> str:
    check_size(name, len(data))
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadFile(name, f"line {line} is not UTF-8. Save the file as UTF-8.") from None
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def json_of(name: str, data: bytes) -> Any:
    """An empty file counts as an empty object."""
    text = text_of(name, data)
    try:
        value = json.loads(text) if text and not text.isspace() else {}
    except json.JSONDecodeError as error:
        conflict = "\n<<<<<<< " in "\n" + text
        fix = "Resolve the merge conflict in it." if conflict else "Correct the JSON there."
        raise BadFile(name, f"line {error.lineno}, column {error.colno}: {error.msg}. {fix}") from None
    except RecursionError:
        raise too_deep(name) from None
    except ValueError as error:
        raise BadFile(name, f"{one_line(str(error), 80)} Correct that value.") from None
    level = [value]
    for _ in range(MAX_DEPTH):
        groups = [item.values() if type(item) is dict else item for item in level if type(item) in _NESTING]
        if not (level := [item for group in groups for item in group if type(item) in _NESTING]):
            return value
    raise too_deep(name)


def parse(model: type[D], path: str, data: bytes) -> D:
    value = json_of(path, data)
    check_version(path, value)
    try:
        return model.model_validate(value)
    except ValidationError as error:
        raise invalid(path, error) from None


def check_version(name: str, data: Any) -> None:
    version = data.get("version") if isinstance(data, dict) else None
    if str(version).replace(".", "", 1).isdecimal() and float(str(version)) > FORMAT_VERSION:
        raise TooNew(name, float(str(version)))


def meant(key: str, known: Iterable[str]) -> str:
    """The key of a task that an unknown one is a slip for, if any."""
    return _SYNONYMS.get(key.lower()) or next(iter(get_close_matches(key.lower(), known, 1, 0.8)), "")


def place(location: Sequence[int | str]) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in location).lstrip(".")


def complaint(error: ErrorDetails) -> str:
    if error["type"] == "missing":
        return "is missing. Add it."
    expected = "Input should be an object" if error["type"] == "model_type" else error["msg"]
    expected = expected.removeprefix("Value error, ").replace("Input should", "it should")
    found = one_line(json.dumps(error["input"], ensure_ascii=False, default=str), 60)
    return f"is {found}, but {expected[0].lower()}{expected[1:]}."


def invalid(name: str, error: ValidationError) -> BadFile:
    first = error.errors()[0]
    return BadFile(name, f"{place(first['loc']) or 'the content'} {complaint(first)}")


def check_size(name: str, size: int) -> None:
    if size > MAX_BYTES:
        raise BadFile(name, f"the file is larger than {MAX_BYTES >> 20} MB. Split it, or remove what is old.")


def too_deep(name: str) -> BadFile:
    return BadFile(name, f"it is nested more than {MAX_DEPTH} levels deep. Flatten it.")
