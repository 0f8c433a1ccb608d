"""One task of a JSON or YAML file. The tools differ mostly in what they call the same keys."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from nightcrew.importers.source import Draft, Source
from nightcrew.model.reading import BadFile
from nightcrew.model.task import Priority, Status, read_priority, read_status
from nightcrew.model.text import one_line

_STATUSES = {
    **dict.fromkeys(("closed", "passed", "passing", "pass", "finished", "resolved", "implemented"), Status.COMPLETED),
    **dict.fromkeys(("force_completed", "truly_completed", "verified", "已完成", "完成"), Status.COMPLETED),
    **dict.fromkeys(("started", "doing", "active", "wip", "hooked", "optimizing", "进行中"), Status.IN_PROGRESS),
    **dict.fromkeys(("review", "in_review", "testing", "待测试"), Status.PENDING_TEST),
    **dict.fromkeys(("deferred", "paused", "on_hold", "pinned", "阻塞"), Status.BLOCKED),
    **dict.fromkeys(("tombstone", "wontfix", "won't_do", "dropped", "deleted", "已取消"), Status.SKIPPED),
    **dict.fromkeys(("not_started", "new", "backlog", "ready", "planned", "failing", "待办", "未开始"), Status.PENDING),
}
_DETAILS = {
    "details": "Details",
    "design": "Design",
    "requirements": "Requirements",
    "teststrategy": "Test strategy",
    "files": "Files",
    "notes": "Notes",
    "completionnotes": "Completion notes",
    "closereason": "Closed because",
    "comments": "Comments",
    "labels": "Labels",
    "externalref": "Reference",
}
_LONGEST_TITLE = 300


def key_of(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name)).lower()


def text_in(value: Any) -> str:
    """Any value as text. Of an object in a list, the part that a person wrote."""
    if isinstance(value, list):
        return "\n".join(f"- {text}" for text in texts_in(value))
    if isinstance(value, dict):
        named = (value[key] for key in ("text", "note", "description", "title", "name", "path") if value.get(key))
        return text_in(next(named, None)) or "; ".join(f"{key}: {text_in(each)}" for key, each in value.items())
    whole = isinstance(value, float) and value.is_integer()
    return "" if value is None else str(int(value) if whole else value).strip()


def texts_in(value: Any) -> list[str]:
    if isinstance(value, str):
        return [text for line in value.split("\n") if (text := re.sub(r"^\s*[-*+] +(\[.\] +)?", "", line).strip())]
    return [text for each in (value if isinstance(value, list) else [value]) if (text := text_in(each))]


def status_in(word: str) -> Status | None:
    word = read_status(word)
    return Status(word) if word in set(Status) else _STATUSES.get(word)


class Entry:
    """Keys are matched whatever their letter case and separators. Those never taken were not carried over."""

    def __init__(self, data: Mapping[Any, Any]) -> None:
        self._left = {key_of(key): (str(key), value) for key, value in data.items()}

    def __contains__(self, key: str) -> bool:
        return key in self._left

    def take(self, *keys: str) -> Any:
        """The first that has a value."""
        for key in keys:
            if (value := self._left.pop(key, ("", None))[1]) not in (None, "", [], {}):
                return value
        return None

    def text(self, *keys: str) -> str:
        return text_in(self.take(*keys))

    def objects(self, *keys: str) -> list[Any]:
        value = self.take(*keys)
        return value if isinstance(value, list) else []

    @property
    def left(self) -> list[str]:
        return [name for name, value in self._left.values() if value not in (None, "", [], {}, 0)]


def draft_of(data: Any, source: Source, name: str, place: int) -> Draft:
    if not isinstance(data, dict | str):
        raise BadFile(name, f"task {place:,} is {one_line(str(data), 40)}, and not an object. Correct or remove it.")
    entry = Entry({"title": data} if isinstance(data, str) else data)
    title = entry.text("title", "name", "feature", "task", "story") or entry.text("description", "summary", "content")
    if not title:
        raise BadFile(name, f"task {place:,} has no title, name or description. Give it one, or remove it.")
    draft = Draft(one_line(title, _LONGEST_TITLE), entry.text("id", "featureid", "storyid", "taskid"))
    draft.text += [title] * (draft.title != " ".join(title.split())) + [entry.text("description")]
    draft.text += [f"{heading}:\n{text}" for key, heading in _DETAILS.items() if (text := entry.text(key))]
    draft.criteria = [
        *texts_in(entry.take("acceptancecriteria", "acceptance", "criteria")),
        *texts_in(entry.take("steps")),
    ]
    draft.fields = {"category": entry.text("category", "issuetype"), "assignee": entry.text("assignee")}
    draft.dependencies = list(_dependencies(entry.take("dependencies", "dependson", "blockedby", "deps"), source))
    if subtasks := entry.objects("subtasks"):
        draft.text.append("Subtasks:\n" + "\n".join(_subtask(each, draft.id) for each in subtasks))
    _read_status(entry, draft, source)
    _read_priority(entry.text("priority"), draft, source)
    source.left_out.update(entry.left)
    return draft


def _read_status(entry: Entry, draft: Draft, source: Source) -> None:
    word = entry.text("status", "state")
    flags = {
        key: entry.text(key).lower() in ("true", "yes", "1") for key in ("passes", "complete", "completed", "done")
    }
    started = entry.text("started", "inprogress").lower() in ("true", "yes", "1")
    if (status := status_in(word)) is None:
        source.notes.append(f'The status "{one_line(word, 40)}" is unknown, and was read as pending.')
    if status in (None, Status.PENDING):
        status = Status.COMPLETED if any(flags.values()) else Status.IN_PROGRESS if started else Status.PENDING
    draft.status = status or Status.PENDING
    if status in (Status.BLOCKED, Status.FAILED, Status.SKIPPED, Status.NEEDS_REVIEW):
        draft.fields["reason"] = entry.text("reason") or f"it was {word} before the import"


def _read_priority(word: str, draft: Draft, source: Source) -> None:
    if re.fullmatch(r"[pP]?\d{1,9}(\.\d+)?", word):
        draft.rank = float(word.lstrip("pP"))
        draft.priority = Priority(f"P{min(int(draft.rank), 3)}")
        return
    with suppress(ValueError):
        draft.priority = Priority(read_priority(word))
        return
    source.notes.append(f'The priority "{one_line(word, 40)}" is unknown, and was read as P2.')


def _dependencies(value: Any, source: Source) -> Iterator[str]:
    for each in value if isinstance(value, list) else re.split(r"[,\s]+", text_in(value)):
        entry = Entry(each if isinstance(each, dict) else {"id": each})
        if (kind := entry.text("type", "dependencytype") or "blocks") != "blocks":
            source.notes.append(f'Links of the type "{one_line(kind, 40)}" order no work, and were left out.')
        elif other := entry.text("dependsonid", "id"):
            yield other


def _subtask(data: Any, parent: str) -> str:
    entry = Entry(data if isinstance(data, dict) else {"title": data})
    box, number = "x" if status_in(entry.text("status")) == Status.COMPLETED else " ", entry.text("id")
    # Some files write the number of a sibling bare, and others with its parent's.
    needs = [each if "." in each else f"{parent}.{each}" for each in texts_in(entry.objects("dependencies"))]
    label = number if "." in number or not number else f"{parent}.{number}"
    lines = [f"- [{box}] {label} {entry.text('title', 'name')}" + (f" (after {', '.join(needs)})" if needs else "")]
    lines += [
        "  " + text.replace("\n", "\n  ")
        for key in ("description", "details", "teststrategy")
        if (text := entry.text(key))
    ]
    return "\n".join(lines)
