"""This module reads JSON as agents write it. It forgives the slips that have one meaning, and completes nothing."""

import json
import re
from typing import Any

from nightcrew.model import reading
from nightcrew.model.text import one_line

# The JSON5 parser is written in Python, and would take minutes over more characters than this.
_LONGEST_FORGIVEN = 300_000
_VALUE_START = re.compile(r"\[\s*\{|\{")
# Outside the value, a brace or a quoted key is a part of the answer that would be lost.
_MORE_JSON = re.compile(r"""[{}]|["'][\w -]+["']\s*:""")
_WORD_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])|[\s-]+")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_ADVICE = "Write one JSON object, and nothing else."


def loose_json(name: str, data: bytes) -> Any:
    """Return the one JSON value in an agent's file, or raise `BadFile`.

    It may be JSON5, with comments and trailing commas, and may stand in a code fence or in prose. Its strings lose
    each NUL and each half of a surrogate pair, which neither git nor UTF-8 can hold.
    """
    reading.check_size(name, len(data))
    text = decoded(data)
    if not text.strip():
        raise reading.BadFile(name, "it is empty.", advice=_ADVICE)
    try:
        value = _parse(name, text)
    except RecursionError:
        raise reading.too_deep(name) from None
    if reading.is_too_deep(value):
        raise reading.too_deep(name)
    return _storable(value)


def decoded(data: bytes) -> str:
    """Return the text of an agent's file, which some shells write as UTF-16."""
    return data.decode(json.detect_encoding(data), errors="replace").replace("\0", "")


def snake_case(key: str) -> str:
    """Return a key such as "alreadyDone" or "Already done" as "already_done"."""
    return _WORD_BOUNDARY.sub("_", key.strip()).lower()


def with_snake_case_keys(name: str, fields: dict[str, Any]) -> dict[str, Any]:
    """Return an object with its keys in snake case. Raise `BadFile` if two that differ in value then coincide."""
    return _object(name, [(snake_case(key), value) for key, value in fields.items()])


def as_text(value: Any) -> str:
    """Return a value that should have been a string as one, with a line for each item of a list or an object."""
    if value is None:
        return ""
    if isinstance(value, list):
        return "\n".join(filter(None, map(as_text, value)))
    if isinstance(value, dict):
        texts = {key: as_text(item) for key, item in value.items()}
        return "\n".join(f"{key}: {text}" for key, text in texts.items() if text)
    return str(value)


def _parse(name: str, text: str) -> Any:
    try:
        return json.loads(text, strict=False, object_pairs_hook=lambda pairs: _object(name, pairs))
    except json.JSONDecodeError as error:
        not_json = reading.BadFile(name, f"line {error.lineno}, column {error.colno}: {error.msg}.", advice=_ADVICE)
    except ValueError as error:
        # Python refuses to read an integer with thousands of digits.
        raise reading.BadFile(name, one_line(str(error), limit=80), advice="Correct that value.") from None
    start = _VALUE_START.search(text)
    if not start or len(text) > _LONGEST_FORGIVEN:
        raise not_json

    import json5  # Few answers need it.

    value, problem, end = json5.parse(
        text,
        start=start.start(),
        consume_trailing=False,
        strict=False,
        object_pairs_hook=lambda pairs: _object(name, list(pairs)),
    )
    if problem:
        raise not_json
    if _MORE_JSON.search(text[: start.start()] + text[end:]):
        raise reading.BadFile(name, "there is more JSON beside its first object.", advice=_ADVICE)
    return value


def _object(name: str, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if fields.setdefault(key, value) != value:
            raise reading.key_twice(name, key)
    return fields


def _storable(value: Any) -> Any:
    if isinstance(value, str):
        # JSON5 leaves the two halves of a whole emoji apart, and UTF-16 joins them.
        joined = value.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
        return _UNSTORABLE.sub("", joined)
    if isinstance(value, list):
        return [_storable(item) for item in value]
    if isinstance(value, dict):
        return {_storable(key): _storable(item) for key, item in value.items()}
    return value
