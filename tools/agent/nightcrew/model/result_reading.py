"""This module reads the coding agent's result as it was meant. Where that is unclear it raises, and never guesses."""

import json
import re
from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any

from nightcrew.model.loose_json import as_text, decoded, loose_json, snake_case, with_snake_case_keys
from nightcrew.model.reading import BadFile
from nightcrew.model.result import NO_REASON, Result
from nightcrew.model.text import one_line

_LEAST_SIMILARITY = 0.8
_LEAST_SIMILARITY_TO_A_DECLARATION = 0.9
# The keys of a result, each with the other names that agents give it.
_NAMES = {
    "summary": "summary note notes handover hand_over handover_note hand_over_note",
    "commit_subject": "commit_subject subject commit commit_message commit_msg commit_title",
    "deleted": "deleted deleted_files deletions removed removed_files",
    "changed_tests": "changed_tests changed_test_files tests_changed test_changes modified_tests updated_tests",
    "blocked": "blocked is_blocked block blocker blockers blocking blocked_by blocked_on blocked_reason block_reason "
    "blocking_question blocking_issues stuck needs_human needs_input needs_clarification",
    "already_done": "already_done is_already_done already_implemented already_complete no_change_needed",
}
_FIELD_BY_NAME = {name: field for field, names in _NAMES.items() for name in names.split()}
# These are alike in spelling, and mean something else.
_FALSE_FRIENDS = ("unblocked", "not_blocked", "non_blocking", "locked", "blocks", "unchanged_tests", "tests_unchanged")

_STATUS_KEYS = ("status", "state", "outcome", "result", "task_status")
_QUESTION_KEYS = ("question", "questions")
_REASON_KEYS = (*_QUESTION_KEYS, "reason", "why", "message", "details", "summary")
_SUCCESS_KEYS = ("done", "success", "complete", "completed", "finished", "ok")
_BLOCKED_STATUS = re.compile(r"(blocked|stuck|needs?_(human|input|help|clarification|info|decision)|waiting)")
_UNFINISHED_STATUS = re.compile(r"fail|error|incomplete|partial|unfinished|in_progress|not_(done|complete)|abort|wip")
_BLOCKED_SUMMARY = re.compile(r"\W*(i am |i'm |status: )?blocked\W*[:—]", re.I)
_SIGN_OF_A_BLOCK = re.compile(r"blocked|blocker|stuck|cannot|can't|could not|couldn't|unable", re.I)

_NO = (
    r"no|none|nothing|nil|null|nope|false|0|n/?a|n\.a|undefined|empty|not (applicable|blocked|needed|done)|unblocked"
    r"|no (blockers?|blocks?|issues?|questions?|problems?)|nothing (is )?block(s|ed|ing)"
)
_MEANS_NO = re.compile(rf"[^\w?]*(({_NO})( (so far|at all|at this time|currently))?)?[^\w?]*", re.I)
# "None, but which currency?" and "None - all went well" look alike.
_STARTS_WITH_NO = re.compile(rf"({_NO})\s*[-–—,;:.(]\s", re.I)
_MEANS_YES = re.compile(r"\W*(yes|true|1|blocked)\W*", re.I)


def read_result(name: str, data: bytes) -> Result:
    """Return the result in the file `name`, or raise `BadFile` with what is unclear about it."""
    value = loose_json(name, data)
    fields = with_snake_case_keys(name, _unwrapped(name, value))
    given: dict[str, list[Any]] = {field: [] for field in _NAMES}
    others = {}
    for key, item in fields.items():
        field = _field_named(key)
        if field:
            # What is under the right name comes first.
            given[field].insert(0 if key == field else len(given[field]), item)
        else:
            others[key] = item

    summary = as_text(given["summary"])
    statuses = [snake_case(fields[key]) for key in _STATUS_KEYS if isinstance(fields.get(key), str)]
    if any(map(_BLOCKED_STATUS.match, statuses)):
        given["blocked"].append(True)
    if _BLOCKED_SUMMARY.match(summary):
        given["blocked"].append(True)
    if "already_done" in statuses:
        given["already_done"].append(True)

    blocked = _statement(name, "blocked", given["blocked"], fields)
    if not blocked:
        _check_nothing_is_open(name, others, statuses)
        _check_no_block_was_dropped(name, data, value)
    return Result(
        summary=summary,
        commit_subject=as_text(given["commit_subject"]).strip().partition("\n")[0],
        deleted=_reasons_by_path(given["deleted"]),
        changed_tests=_changed_tests(given["changed_tests"]),
        blocked=blocked,
        already_done=_already_done(given["already_done"], fields),
    )


def _field_named(key: str) -> str:
    """Return the key of a result that an agent's key stands for, or else an empty string."""
    if key in _FALSE_FRIENDS:
        return ""
    close = get_close_matches(key, _FIELD_BY_NAME, n=1, cutoff=_LEAST_SIMILARITY)
    field = _FIELD_BY_NAME[close[0]] if close else ""
    # Agents often list their `changed_files` or `added_tests`, which declare nothing.
    if field == "changed_tests" and not get_close_matches(key, close, cutoff=_LEAST_SIMILARITY_TO_A_DECLARATION):
        return ""
    return field


def _unwrapped(name: str, value: Any) -> dict[str, Any]:
    """Return the result's object, which may be alone in a list, or under a key such as "result"."""
    match value:
        case [only]:
            return _unwrapped(name, only)
        case dict() if len(value) == 1:
            [(key, inner)] = value.items()
            is_wrapper = isinstance(inner, dict) and snake_case(key) in ("result", "answer", "response", "nightcrew")
            return _unwrapped(name, inner) if is_wrapper else value
        case dict():
            return value
    raise BadFile(name, "it does not hold one JSON object.")


def _leaves(value: Any) -> Iterator[Any]:
    """Yield the strings, numbers and flags in a value, at any depth."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _leaves(item)
    elif value is not None:
        yield value


def _sentences(value: Any) -> list[str]:
    """Return the texts in a value that say more than yes or no."""
    texts = [str(leaf).strip() for leaf in _leaves(value)]
    return [text for text in texts if not _MEANS_NO.fullmatch(text) and not _MEANS_YES.fullmatch(text)]


def _says_something(value: Any) -> bool:
    return not all(_MEANS_NO.fullmatch(str(leaf)) for leaf in _leaves(value))


def _reason(value: Any, fields: dict[str, Any]) -> str:
    """Return the words of a value. Where it is only a yes, look for them under the keys beside it."""
    for candidate in (value, *map(fields.get, _REASON_KEYS)):
        sentences = _sentences(candidate)
        if sentences:
            return "\n".join(sentences)
    return NO_REASON


def _statement(name: str, key: str, values: list[Any], fields: dict[str, Any]) -> str:
    """Return what the values given for a key state, which is empty if they all say no."""
    if not _says_something(values):
        return ""
    is_denied = any(leaf is False for leaf in _leaves(values))
    if is_denied or any(map(_STARTS_WITH_NO.match, _sentences(values))):
        raise BadFile(name, f"`{key}` says both yes and no: {one_line(as_text(values))}")
    return _reason(values, fields)


def _already_done(values: list[Any], fields: dict[str, Any]) -> str:
    """Return why no change is needed. An unclear claim is no claim, so that work without a change is sent back."""
    is_denied = any(leaf is False for leaf in _leaves(values))
    if is_denied or not _says_something(values) or any(map(_STARTS_WITH_NO.match, _sentences(values))):
        return ""
    return _reason(values, fields)


def _check_nothing_is_open(name: str, others: dict[str, Any], statuses: list[str]) -> None:
    """Raise if keys that a result does not have say that the work is unfinished."""
    for status in statuses:
        if _UNFINISHED_STATUS.match(status):
            raise BadFile(name, f'its status is "{one_line(status, 60)}", but `blocked` asks nothing.')
    for key, value in others.items():
        if key in _SUCCESS_KEYS and value is False:
            raise BadFile(name, f"`{key}` is false, but `blocked` asks nothing.")
        if (key in _QUESTION_KEYS and _says_something(value)) or _hides_a_block(key, value):
            raise BadFile(name, f"it is unclear whether `{one_line(key, 60)}` means that you are blocked.")


def _hides_a_block(key: str, value: Any) -> bool:
    """Say whether an unknown key, or one at any depth below it, may mean `blocked`."""
    key = snake_case(key)
    if key in _STATUS_KEYS and isinstance(value, str):
        return bool(_BLOCKED_STATUS.match(snake_case(value)))
    is_about_a_block = key.startswith(("blocked", "blocker")) or key.endswith("_blocked")
    if is_about_a_block and key not in _FALSE_FRIENDS:
        return _says_something(value)
    if isinstance(value, list):
        return any(_hides_a_block(key, item) for item in value)
    return isinstance(value, dict) and any(_hides_a_block(*item) for item in value.items())


def _check_no_block_was_dropped(name: str, data: bytes, value: Any) -> None:
    """Raise if the comments or the prose around the JSON speak of a block."""
    signs_in_file = _SIGN_OF_A_BLOCK.findall(decoded(data))
    signs_in_value = _SIGN_OF_A_BLOCK.findall(json.dumps(value))
    if len(signs_in_file) > len(signs_in_value):
        raise BadFile(name, "the text outside its JSON may mean that you are blocked.")


def _changed_tests(values: list[Any]) -> dict[str, str]:
    """Return why each test was changed. A path alone is a declaration too."""
    reasons = _reasons_by_path(values, keeps_bare_paths=True)
    declared = {path.strip(): reason.strip() for path, reason in reasons.items() if not _MEANS_NO.fullmatch(path)}
    return {path: reason or NO_REASON for path, reason in declared.items()}


def _reasons_by_path(value: Any, *, keeps_bare_paths: bool = False) -> dict[str, str]:
    """Return the reasons by path, from an object, from "PATH: REASON", or from a list of those."""
    if isinstance(value, list):
        reasons: dict[str, str] = {}
        for item in value:
            reasons |= _reasons_by_path(item, keeps_bare_paths=keeps_bare_paths)
        return reasons
    if isinstance(value, str):
        path, _, reason = value.partition(": ")
        return {path: reason} if reason or keeps_bare_paths else {}
    if not isinstance(value, dict):
        return {}
    named_path = value.get("path") or value.get("file") or value.get("test")
    given_reason = value.get("reason") or value.get("why")
    if named_path and (given_reason or (keeps_bare_paths and "test" not in value)):
        return {as_text(named_path): as_text(given_reason)}
    return {path: as_text(reason) for path, reason in value.items()}
