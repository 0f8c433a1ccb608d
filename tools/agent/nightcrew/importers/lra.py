"""What long-run-agent keeps beside its list: specs, records and the log, or in version 5 the tasks' texts."""

import re
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath
from typing import Any, get_args

from nightcrew.importers import files
from nightcrew.importers.entries import Entry, status_in, texts_in
from nightcrew.importers.source import Draft, Source
from nightcrew.model.event import LINK, Event
from nightcrew.model.task import SpecStatus, Status

_TAKEN = ("spec_file", "spec_status", "task_file", "progress_percentage")
_TEXT_SECTIONS = {"描述": "", "需求": "Requirements", "设计方案": "Design", "交付物": "Deliverables"}


def add_features(source: Source, entries: list[Any], folder: Path) -> None:
    for draft, data in zip(source.drafts, entries, strict=True):
        entry = Entry(data)
        # It makes these up from the title.
        draft.criteria = [
            step for step in draft.criteria if not re.fullmatch(rf"(实现|测试|验证) {re.escape(draft.title)}", step)
        ]
        if spec := files.inside(folder, entry.text("specfile"), f"specs/{draft.id}.md"):
            status = entry.text("specstatus").lower()
            draft.spec = files.read_text(spec)
            draft.fields["spec_status"] = status if status in get_args(SpecStatus) else "draft"
        if records := files.inside(folder, f"records/{draft.id}.json"):
            source.events += [_link(draft, Entry(each)) for each in _objects(records, "records")]
    if log := files.inside(folder, "operation_log.json"):
        _add_log(source, _objects(log, "logs"))
    _forget_taken(source)


def add_texts(source: Source, entries: list[Any], folder: Path) -> None:
    for draft, data in zip(source.drafts, entries, strict=True):
        named = Entry(data).text("taskfile")
        if not (path := files.inside(folder, named, PurePosixPath(named).name, f"tasks/{draft.id}.md")):
            source.notes.append("Some tasks' own files are not beside the list, so only their titles came over.")
            continue
        text = re.sub(r"(?s)<!--.*?(-->|\Z)", "", files.read_text(path))
        for heading, body in re.findall(r"(?ms)^## +([^\n]*)\n(.*?)(?=^## |\Z)", text):
            name = re.split(r"[\s(（]", heading)[0]
            if name == "验收标准":
                draft.criteria += texts_in(body)
            elif body.strip() not in ("", draft.title) and not re.search("重要提示|验证证据", heading):
                label = _TEXT_SECTIONS.get(name, heading)
                draft.text.append(f"{label}:\n{body.strip()}" if label else body.strip())
    _forget_taken(source)


def _forget_taken(source: Source) -> None:
    for key in _TAKEN:
        del source.left_out[key]


def _objects(path: Path, key: str) -> list[dict[str, Any]]:
    data = files.read_json(path)
    return [each for each in (Entry(data).objects(key) if isinstance(data, dict) else []) if isinstance(each, dict)]


def _link(draft: Draft, entry: Entry) -> Event:
    details = {"commit": entry.text("commithash"), "subject": entry.text("description"), "branch": entry.text("branch")}
    files_changed = {"files": [each for each in entry.objects("files") if isinstance(each, dict)]}
    return Event(time=_time(entry), operator="lra", action=LINK, task=draft.id, details=details | files_changed)


def _add_log(source: Source, entries: list[dict[str, Any]]) -> None:
    last: dict[str, Status] = {}
    for entry in map(Entry, entries):
        target, details = (
            Entry(each if isinstance(each, dict) else {}) for each in map(entry.take, ("target", "details"))
        )
        action, task = entry.text("actiontype") or "unknown", target.text("id")
        event = Event(time=_time(entry), operator=entry.text("operator") or "lra", action=action, task=task)
        if action == "status_change" and (new := status_in(details.text("tostatus"))):
            # Its from_status is always wrong.
            event.old_status, event.new_status, last[task] = last.get(task, Status.PENDING), new, new
            event.details = {"reason": reason} if (reason := details.text("reason")) else {}
        source.events.append(event)


def _time(entry: Entry) -> datetime:
    """Its times are local, with no zone."""
    try:
        return datetime.fromisoformat(entry.text("timestamp")).astimezone(UTC)
    except (ValueError, OverflowError, OSError):
        return datetime.now(UTC)
