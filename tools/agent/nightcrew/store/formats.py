"""State files to and from the model."""

import json
import re
from collections import Counter
from collections.abc import Callable, Mapping
from datetime import datetime
from itertools import count
from typing import Any

from pydantic_core import PydanticSerializationError

from nightcrew.model import graph, layout, reading
from nightcrew.model.agent_state import AgentState
from nightcrew.model.document import FORMAT_VERSION, Document
from nightcrew.model.global_lock import GlobalLock
from nightcrew.model.state import ComponentState, State
from nightcrew.model.task import Goal, Task, TaskList, last_number

_NOTES_KEPT = 40


def dump(document: Document, indent: int | None = 2) -> bytes:
    data = document.model_dump(mode="python", warnings=False)
    if "version" in data:
        data["version"] = FORMAT_VERSION
    text = json.dumps(data, indent=indent, ensure_ascii=False, default=_timestamp)
    return text.encode(errors="replace") + b"\n"


def _timestamp(value: Any) -> str:
    assert isinstance(value, datetime)
    return value.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _dump_tasks(task_list: TaskList) -> bytes:
    """Several times faster than `dump`, but it refuses what UTF-8 cannot hold."""
    try:
        return task_list.model_dump_json(indent=2, warnings=False).encode() + b"\n"
    except PydanticSerializationError:
        return dump(task_list)


Known = dict[str, tuple[bytes, TaskList]]
"""Each component's task list as last read or written. Tasks never change in place, so they can be shared."""


class Loaded:
    """State files as a `State`, remembering how they were, so that only what changed is written."""

    def __init__(self, files: Mapping[str, bytes], now: datetime, operator: str, known: Known) -> None:
        self._known = known
        self._lists: dict[str, TaskList] = {}
        self._before: dict[str, ComponentState] = {}
        self._lock = reading.parse(GlobalLock, layout.GLOBAL_LOCK, files.get(layout.GLOBAL_LOCK, b""))
        self.state = State({}, now, operator, self._lock.model_copy(deep=True))
        documents: dict[str, GlobalLock | TaskList | AgentState] = {layout.GLOBAL_LOCK: self._lock}
        for name in sorted({layout.component_of(path) or "" for path in files} - {""}):
            self._lists[name] = self._task_list(name, files.get(layout.task_list(name), b""))
            tasks = _by_id(name, self._lists[name])
            agent_state = reading.parse(AgentState, layout.agent_state(name), files.get(layout.agent_state(name), b""))
            goals = _goals_by_id(name, self._lists[name])
            self._before[name] = ComponentState(tasks, agent_state, goals)
            self.state.components[name] = ComponentState(dict(tasks), agent_state.model_copy(deep=True), dict(goals))
            documents |= {layout.task_list(name): self._lists[name], layout.agent_state(name): agent_state}
        versions = {path: d.version if "version" in d.model_fields_set else 0 for path, d in documents.items()}
        self._outdated = {
            path: v for path, v in versions.items() if v < FORMAT_VERSION and not (files.get(path) or b" ").isspace()
        }
        self.state.outdated = dict(self._outdated)
        self._files = set(files)
        self.check()

    def _task_list(self, component: str, data: bytes) -> TaskList:
        if not (known := self._known.get(component)) or known[0] != data:
            known = self._known[component] = data, reading.parse(TaskList, layout.task_list(component), data)
        return known[1]

    def check(self) -> None:
        for component, message in graph.flaws(self.state):
            raise reading.BadFile(layout.task_list(component), message)

    def changed_files(self, read: Callable[[str], bytes], mask: Callable[[bytes], bytes]) -> dict[str, bytes]:
        upgraded = self._outdated.keys() - self.state.outdated.keys()
        same_lock = self.state.lock == self._lock and layout.GLOBAL_LOCK not in upgraded
        files = {} if same_lock else {layout.GLOBAL_LOCK: dump(self.state.lock)}
        for name, now in self.state.components.items():
            before = self._before.get(name, ComponentState())
            if now == before:
                continue
            due = upgraded | {layout.task_list(name), layout.agent_state(name)}.difference(self._files)
            if (now.tasks, now.goals) != (before.tasks, before.goals) or layout.task_list(name) in due:
                content = {"version": FORMAT_VERSION, "goals": [*now.goals.values()], "tasks": [*now.tasks.values()]}
                task_list = self._lists.get(name, TaskList()).model_copy(update=content)
                files[layout.task_list(name)] = _dump_tasks(task_list)
                self._known[name] = files[layout.task_list(name)], task_list
            if now.agent_state != before.agent_state or layout.agent_state(name) in due:
                files[layout.agent_state(name)] = dump(now.agent_state)
            if now.new_notes:
                files[layout.progress(name)] = _with_notes(name, read(layout.progress(name)), now.new_notes)
            if now.new_events:
                path = layout.history(name, self.state.today[:7])
                earlier = read(path).rstrip(b"\r\n")
                lines = (dump(event, indent=None) for event in now.new_events)
                files[path] = (earlier + b"\n" if earlier else b"") + b"".join(lines)
        return {path: mask(data) for path, data in files.items()}


def _by_id(component: str, task_list: TaskList) -> dict[str, Task]:
    path, extra = layout.task_list(component), task_list.model_extra or {}
    if "tasks" not in task_list.model_fields_set and (lists := [k for k, v in extra.items() if type(v) is list]):
        raise reading.BadFile(path, f'there is no "tasks" key. If "{lists[0]}" holds the tasks, rename it.')
    ids = [task.id for task in task_list.tasks]
    number = 0 if all(ids) else last_number(component, ids)
    tasks: dict[str, Task] = {}
    for position, task in enumerate(task_list.tasks):
        if not task.id:
            number += 1
            task = task.but(id=f"{component}-{number}")
        if task.id in tasks:
            first = list(tasks).index(task.id)
            problem = f"tasks[{first}] and tasks[{position}] have the duplicate id {task.id}."
            raise reading.BadFile(path, f"{problem} Change one, or remove it to have one given.")
        tasks[task.id] = task
    return tasks


def _goals_by_id(component: str, task_list: TaskList) -> dict[str, Goal]:
    numbers = count(last_number("goal", (goal.id for goal in task_list.goals)) + 1)
    goals = [goal if goal.id else goal.but(id=f"goal-{next(numbers)}") for goal in task_list.goals]
    for goal_id, times in Counter(goal.id for goal in goals).items():
        if times > 1:
            raise reading.BadFile(layout.task_list(component), f"two goals have the id {goal_id}. Change one.")
    return {goal.id: goal for goal in goals}


def _with_notes(component: str, earlier: bytes, notes: list[str]) -> bytes:
    """Append notes and drop the oldest. What a person wrote above or under their own headings stays."""
    text = earlier.decode("utf-8-sig", errors="replace") or f"# Hand-over notes: {component}"
    parts = [part.strip() for part in re.split(r"(?m)^(?=## )", text)]
    # A heading inside a note would split it the next time.
    parts += [re.sub(r"\n#+ ", "\n", note) for note in notes]
    dated = [index for index, part in enumerate(parts) if re.match(r"## \d{4}-\d\d-\d\d \S+: ", part)]
    dropped = set(dated[:-_NOTES_KEPT])
    kept = (part for index, part in enumerate(parts) if part and index not in dropped)
    return ("\n\n".join(kept) + "\n").encode(errors="replace")
