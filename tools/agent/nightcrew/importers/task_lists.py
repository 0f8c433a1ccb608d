"""The JSON formats, told apart by their shape."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from nightcrew.importers.entries import Entry, draft_of, key_of, text_in
from nightcrew.importers.source import Draft, Source
from nightcrew.model.reading import BadFile

LRA_2, LRA_5 = "LRA 2.0", "LRA 5"
_LISTS = ("userstories", "stories", "features", "tasks", "issues", "items", "tests")


def read(name: str, data: Any) -> tuple[Source, list[Any]]:
    """Returns the entries too, in the order of the drafts."""
    if isinstance(data, dict) and (tags := _tags(data)):
        return _tagged(name, tags), []
    holder, entries = _list_in(name, data)
    entries = [each for each in entries if each not in (None, "", {})]
    keys = {key_of(key) for each in entries if isinstance(each, dict) for key in each}
    source = Source(_format(holder, keys))
    source.stable_ids = source.format in (LRA_2, LRA_5, "Beads")
    if source.format == "Beads":
        entries = _latest(entries, source)
    source.drafts = [draft_of(each, source, name, place) for place, each in enumerate(entries, 1)]
    if source.format == "Task Master":
        _point_at_parents(source.drafts)
    return source, entries


def _list_in(name: str, data: Any) -> tuple[str, list[Any]]:
    if isinstance(data, list):
        return "", data
    lists = (
        {key_of(key): value for key, value in data.items() if isinstance(value, list | dict)}
        if isinstance(data, dict)
        else {}
    )
    present = [key for key in _LISTS if key in lists]
    for key in sorted(present, key=lambda key: not lists[key]):
        if isinstance(found := lists[key], list):
            return key, found
        if all(isinstance(each, dict) for each in found.values()):
            return key, [{"id": task_id, **each} for task_id, each in found.items()]
    if isinstance(data, dict) and {"id", "title", "status"} <= set(map(key_of, data)):
        return "", [data]
    raise BadFile(
        name, "it has no list of tasks, features or userStories. `nightcrew import --help` lists the formats."
    )


def _format(holder: str, keys: set[str]) -> str:
    if "issuetype" in keys or holder == "issues":
        return "Beads"
    if keys & {"specfile", "statusupdatedat", "progresspercentage"}:
        return LRA_2
    if keys & {"taskfile", "outputreq"}:
        return LRA_5
    if (
        holder in ("userstories", "stories")
        or keys & {"started", "complete"}
        or {"acceptancecriteria", "passes"} <= keys
    ):
        return "Ralph" if holder != "features" else "feature list"
    return "Task Master" if holder == "tasks" else "feature list"


def _tags(data: dict[str, Any]) -> dict[str, list[Any]]:
    if any(isinstance(value, list) and key_of(key) in _LISTS for key, value in data.items()):
        return {}
    objects = ((tag, Entry(value)) for tag, value in data.items() if isinstance(value, dict))
    return {tag: entry.objects("tasks") for tag, entry in objects if "tasks" in entry}


def _tagged(name: str, tags: dict[str, list[Any]]) -> Source:
    """Ids are unique only within a tag, so all but master's get their tag in front."""
    source = Source("Task Master")
    for tag, entries in tags.items():
        drafts = [draft_of(each, source, f"{name}, tag {tag}", place) for place, each in enumerate(entries, 1)]
        _point_at_parents(drafts)
        prefix = "" if tag == "master" else f"{tag}:"
        for draft in drafts:
            draft.id, draft.dependencies = (
                draft.id and prefix + draft.id,
                [prefix + each for each in draft.dependencies],
            )
            draft.fields["category"] = draft.fields["category"] or (tag if len(tags) > 1 else "")
        source.drafts += drafts
    return source


def _point_at_parents(drafts: list[Draft]) -> None:
    """A subtask stays inside its parent, so to wait for one is to wait for that."""
    ids = {draft.id for draft in drafts}
    for draft in drafts:
        draft.dependencies = [each if each in ids else each.partition(".")[0] for each in draft.dependencies]


def _latest(entries: Iterable[Any], source: Source) -> list[Any]:
    """A union merge can leave two lines for one issue."""
    found: dict[str, tuple[float, Any]] = {}
    for place, each in enumerate(entries):
        entry = Entry(each if isinstance(each, dict) else {})
        if (kind := entry.text("type") if isinstance(each, dict) and "_type" in each else "issue") not in ("", "issue"):
            source.notes.append(f'Lines of the type "{kind}" are no tasks, and were left out.')
            continue
        key, updated = entry.text("id") or f"line {place}", _seconds(text_in(entry.take("updatedat")))
        if key in found:
            source.notes.append(f"{key} is there more than once. The latest was taken.")
        if key not in found or updated >= found[key][0]:
            found[key] = updated, each
    return [each for _, each in found.values()]


def _seconds(text: str) -> float:
    try:
        return datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError, OSError):
        return 0
