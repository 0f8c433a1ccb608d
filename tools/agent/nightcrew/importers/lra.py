"""This module reads what long-run-agent keeps beside its list: specs, records, the log and the tasks' texts."""

import logging
import re
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath
from typing import Any, get_args

from nightcrew.importers import files
from nightcrew.importers.entries import Fields, status_in, texts_in
from nightcrew.importers.source import Draft, Source
from nightcrew.model.event import LINK, Event
from nightcrew.model.task import SpecStatus, Status

# These keys of a task are dealt with here, after the list's reader has counted them as left out.
_USED_KEYS = ("spec_file", "spec_status", "task_file", "progress_percentage")
# The sections of a task's file get these labels in its description.
_SECTION_LABELS = {"描述": "", "需求": "Requirements", "设计方案": "Design", "交付物": "Deliverables"}
_CRITERIA_SECTION = "验收标准"
# "Important notes" and "Evidence of verification" come from the tool's template, and say nothing of the task.
_IGNORED_SECTION = re.compile("重要提示|验证证据")
_SECTION = re.compile(r"(?ms)^## +([^\n]*)\n(.*?)(?=^## |\Z)")
_COMMENT = re.compile(r"(?s)<!--.*?(-->|\Z)")


def add_features(source: Source, entries: list[Any], folder: Path) -> None:
    """Add the specs, the linked commits and the log that version 2 keeps in the list's folder."""
    for draft, data in zip(source.drafts, entries, strict=True):
        draft.criteria = [step for step in draft.criteria if not _is_made_up(step, draft.title)]
        _add_spec(draft, Fields(data), folder)
        records_file = files.inside(folder, f"records/{draft.id}.json")
        if records_file:
            source.events += [_link_event(draft, record) for record in _objects_in(records_file, "records")]
    log_file = files.inside(folder, "operation_log.json")
    if log_file:
        _add_log(source, _objects_in(log_file, "logs"))
    _forget_used_keys(source)


def add_texts(source: Source, entries: list[Any], folder: Path) -> None:
    """Add the description and the criteria that version 5 keeps in a Markdown file for each task."""
    for draft, data in zip(source.drafts, entries, strict=True):
        named = Fields(data).text("taskfile")
        path = files.inside(folder, named, PurePosixPath(named).name, f"tasks/{draft.id}.md")
        if path:
            _add_sections(draft, files.read_text(path))
        else:
            source.notes.append("Some tasks' own files are not beside the list, so only their titles came over.")
    _forget_used_keys(source)


def _is_made_up(step: str, title: str) -> bool:
    """Say whether a step is one that the tool makes up from the title: "implement", "test" or "verify" it."""
    return step in (f"实现 {title}", f"测试 {title}", f"验证 {title}")


def _add_spec(draft: Draft, fields: Fields, folder: Path) -> None:
    path = files.inside(folder, fields.text("specfile"), f"specs/{draft.id}.md")
    if path:
        status = fields.text("specstatus").lower()
        draft.spec = files.read_text(path)
        draft.fields["spec_status"] = status if status in get_args(SpecStatus) else "draft"


def _add_sections(draft: Draft, text: str) -> None:
    for heading, body in _SECTION.findall(_COMMENT.sub("", text)):
        name = re.split(r"[\s(（]", heading)[0]
        content = body.strip()
        if name == _CRITERIA_SECTION:
            draft.criteria += texts_in(body)
        elif content not in ("", draft.title) and not _IGNORED_SECTION.search(heading):
            label = _SECTION_LABELS.get(name, heading)
            draft.text.append(f"{label}:\n{content}" if label else content)


def _forget_used_keys(source: Source) -> None:
    for key in _USED_KEYS:
        del source.left_out[key]


def _objects_in(path: Path, key: str) -> list[Fields]:
    """Return the objects that a JSON file lists under this key."""
    items = Fields.of(files.read_json(path)).objects(key)
    return [Fields(item) for item in items if isinstance(item, dict)]


def _link_event(draft: Draft, record: Fields) -> Event:
    details = {
        "commit": record.text("commithash"),
        "subject": record.text("description"),
        "branch": record.text("branch"),
        "files": [file for file in record.objects("files") if isinstance(file, dict)],
    }
    return Event(time=_time_of(record), operator="lra", action=LINK, task=draft.id, details=details)


def _add_log(source: Source, log: list[Fields]) -> None:
    # The log's from_status is always wrong, so each task's last status is kept here.
    last_status: dict[str, Status] = {}
    for operation in log:
        action = operation.text("actiontype") or "unknown"
        task = Fields.of(operation.take("target")).text("id")
        details = Fields.of(operation.take("details"))
        event = Event(time=_time_of(operation), operator=operation.text("operator") or "lra", action=action, task=task)
        new_status = status_in(details.text("tostatus"))
        if action == "status_change" and new_status:
            event.old_status = last_status.get(task, Status.PENDING)
            event.new_status = new_status
            last_status[task] = new_status
            reason = details.text("reason")
            if reason:
                event.details = {"reason": reason}
        source.events.append(event)


def _time_of(fields: Fields) -> datetime:
    """Return the timestamp, which the tool writes in local time with no zone, or else the present time."""
    try:
        return datetime.fromisoformat(fields.text("timestamp")).astimezone(UTC)
    except (ValueError, OverflowError, OSError) as error:
        logging.getLogger(__name__).debug("An imported event has no usable time: %s", error)
        return datetime.now(UTC)
