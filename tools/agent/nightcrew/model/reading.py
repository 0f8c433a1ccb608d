"""This module turns a file's bytes into values, with errors that name the file, the location and the fix."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import partial
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from nightcrew.errors import NeedsPerson
from nightcrew.model.document import FORMAT_VERSION, KEY_TWICE, Document
from nightcrew.model.text import one_line

D = TypeVar("D", bound=Document)

MAX_BYTES = 50 * 2**20
MAX_DEPTH = 100

_CONTAINERS = frozenset((dict, list))
# An unknown key that is this similar to a known one, as difflib counts, is a slip for it.
_LEAST_SIMILARITY = 0.8
_SYNONYMS = dict.fromkeys(("depends_on", "dependson", "deps", "requires", "blocked_by"), "dependencies")


class BadFile(NeedsPerson):
    """A file cannot be used as it is. The message starts with the file's name."""

    def __init__(self, name: str, problem: str, *, advice: str = "") -> None:
        super().__init__(f"{name}: {problem}", advice=advice)
        self.name = name


class TooNew(BadFile):
    """A file is in a format that only a later release reads."""

    def __init__(self, name: str, version: float) -> None:
        reads = f"this nightcrew reads format {FORMAT_VERSION} and older"
        super().__init__(name, f"version is {version:g}, and {reads}.", advice="Upgrade nightcrew.")
        self.version = version


def text_of(name: str, data: bytes) -> str:
    """Decode a file's bytes as UTF-8, without a byte order mark and with Unix line ends."""
    check_size(name, len(data))
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadFile(name, f"line {line} is not UTF-8.", advice="Save the file as UTF-8.") from None
    # Looking for one character is far quicker than looking for two.
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def json_of(name: str, data: bytes) -> Any:
    """Return the JSON value in a file's bytes. An empty file counts as an empty object."""
    text = text_of(name, data)
    if not text or text.isspace():
        return {}
    try:
        value = json.loads(text, object_pairs_hook=partial(_object, name))
    except json.JSONDecodeError as error:
        has_conflict = "\n<<<<<<< " in "\n" + text
        advice = "Resolve the merge conflict in it." if has_conflict else "Correct the JSON there."
        raise BadFile(name, f"line {error.lineno}, column {error.colno}: {error.msg}.", advice=advice) from None
    except RecursionError:
        raise too_deep(name) from None
    except ValueError as error:
        # Python refuses to read an integer with thousands of digits.
        raise BadFile(name, one_line(str(error), limit=80), advice="Correct that value.") from None
    if is_too_deep(value):
        raise too_deep(name)
    return value


def _object(name: str, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Make an object of its keys and values. Left to itself, `json` would keep only the last value of a key."""
    fields = dict(pairs)
    if len(fields) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise key_twice(name, key)
    return fields


def key_twice(name: str, key: str) -> BadFile:
    """Return the error for an object that has a key twice."""
    return BadFile(name, f'the key "{one_line(key, 60)}" is there twice.', advice="Join the two, or remove one.")


def is_too_deep(value: Any) -> bool:
    """Say whether objects and lists nest more than `MAX_DEPTH` levels deep. It goes down a level at a time."""
    level = [value] if type(value) in _CONTAINERS else []
    for _ in range(MAX_DEPTH):
        children: list[Any] = []
        for container in level:
            children.extend(container.values() if type(container) is dict else container)
        level = [child for child in children if type(child) in _CONTAINERS]
        if not level:
            return False
    return True


def parse(model: type[D], path: str, data: bytes) -> D:
    """Read a JSON file's bytes as a document of this model, or raise `BadFile`."""
    value = json_of(path, data)
    check_version(path, value)
    try:
        return model.model_validate(value)
    except ValidationError as error:
        raise invalid(path, error) from None


def check_version(name: str, data: Any) -> None:
    """Raise `TooNew` if a file's `version` is a number above the format of this release."""
    if not isinstance(data, dict):
        return
    version = str(data.get("version"))
    is_number = version.replace(".", "", 1).isdecimal()
    if is_number and float(version) > FORMAT_VERSION:
        raise TooNew(name, float(version))


def intended_key(key: str, known: Iterable[str]) -> str:
    """Return the key of a task that an unknown key is a slip for, or else an empty string."""
    key = key.lower()
    if key in _SYNONYMS:
        return _SYNONYMS[key]
    close = get_close_matches(key, known, n=1, cutoff=_LEAST_SIMILARITY)
    return close[0] if close else ""


def json_path(location: Sequence[int | str]) -> str:
    """Write a location in a JSON value as a path, such as `tasks[2].title`."""
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in location).lstrip(".")


def complaint(error: ErrorDetails) -> str:
    """Word one of pydantic's errors as the rest of a sentence that starts with the key's name."""
    problem, advice = _problem_and_advice(error)
    return f"{problem} {advice}" if advice else problem


def expectation(error: ErrorDetails) -> str:
    """Word what pydantic expected of a value as a clause, such as "it should be a number"."""
    expected = "Input should be an object" if error["type"] == "model_type" else error["msg"]
    expected = expected.removeprefix("Value error, ").replace("Input should", "it should")
    return expected[0].lower() + expected[1:]


def _problem_and_advice(error: ErrorDetails) -> tuple[str, str]:
    if error["type"] == "missing":
        return "is missing.", "Add it."
    if error["type"] == KEY_TWICE:
        return error["msg"], "Join the two, or remove one."
    found = one_line(json.dumps(error["input"], ensure_ascii=False, default=str), limit=60)
    return f"is {found}, but {expectation(error)}.", ""


def invalid(name: str, error: ValidationError) -> BadFile:
    """Return the error that tells a person the first thing that pydantic found wrong in a file."""
    first = error.errors()[0]
    location = json_path(first["loc"]) or "the content"
    problem, advice = _problem_and_advice(first)
    return BadFile(name, f"{location} {problem}", advice=advice)


def check_size(name: str, size: int) -> None:
    """Raise `BadFile` if a file of this many bytes is too large to read."""
    if size > MAX_BYTES:
        raise BadFile(name, f"the file is larger than {MAX_BYTES >> 20} MB.", advice="Split it, or remove what is old.")


def too_deep(name: str) -> BadFile:
    """Return the error for a file that nests deeper than `MAX_DEPTH`."""
    return BadFile(name, f"it is nested more than {MAX_DEPTH} levels deep.", advice="Flatten it.")
