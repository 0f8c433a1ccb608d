"""Harness CLI's goal.yaml. No real file has been seen, so its keys are guessed from Harness's README."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, cast, get_args

import yaml

from nightcrew.importers.entries import Entry, draft_of
from nightcrew.importers.source import Source
from nightcrew.model import reading
from nightcrew.model.task import Goal, GoalStatus, Priority, read_priority, read_status
from nightcrew.model.text import one_line

_UNVERIFIED = "The keys of Harness's goal.yaml are unverified: no real file has been seen. Check the result."
# It reads all values as text, so that `id: 010` and `name: no` stay as typed.
_LOADER: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def read(texts: Mapping[str, str]) -> Source:
    """A goal's file by its name."""
    source = Source("Harness", notes=[_UNVERIFIED])
    for name, text in texts.items():
        data = _load(name, text)
        outer = Entry(data)
        goal = outer.take("goal")
        entry = Entry({**data, **goal}) if isinstance(goal, dict) else Entry(data)
        if not (title := entry.text("name", "title", "goal") or entry.text("description")):
            raise reading.BadFile(name, "the goal has no name. Add `name:`.")
        goal_id, status = entry.text("id") or one_line(title), read_status(entry.text("status"))
        fields = {"id": goal_id[:80], "name": one_line(title, 300), "description": entry.text("description")}
        known = cast("GoalStatus", status if status in get_args(GoalStatus) else "active")
        source.goals.append(Goal.model_validate({**fields, "status": known, "priority": _priority(entry)}))
        for place, each in enumerate(entry.objects("tasks"), 1):
            draft = draft_of(each, source, name, place)
            draft.goal, draft.id = goal_id[:80], f"{goal_id}:{draft.id or place}"
            draft.dependencies = [f"{goal_id}:{other}" for other in draft.dependencies]
            source.drafts.append(draft)
        source.left_out.update(key for key in entry.left if key != "goal")
    return source


def _priority(entry: Entry) -> Priority:
    word = entry.text("priority")
    with suppress(ValueError):
        return Priority(read_priority(word))
    return Priority.P3 if word.isdecimal() else Priority.P2


def _load(name: str, text: str) -> dict[str, Any]:
    try:
        depth = 0
        for event in yaml.parse(text, _LOADER):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > reading.MAX_DEPTH:
                raise reading.too_deep(name)
            if isinstance(event, yaml.AliasEvent):
                raise reading.BadFile(
                    name, f"it uses the alias *{event.anchor}, which can grow without bound. Write it out."
                )
        data = yaml.load(text, _LOADER)
    except yaml.YAMLError as error:
        raise reading.BadFile(name, f"{one_line(str(error), 300)}. Correct the YAML there.") from None
    if not isinstance(data, dict):
        raise reading.BadFile(name, "it is no goal: that has a `name:` and `tasks:`.")
    return dict(_without_nulls(data))


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(each) for key, each in value.items()}
    return list(map(_without_nulls, value)) if isinstance(value, list) else None if value in ("null", "~") else value
