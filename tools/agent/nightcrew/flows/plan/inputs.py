"""What a plan is made from."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from nightcrew.importers.checklist import read_items
from nightcrew.model import layout, reading
from nightcrew.model.backlog import Backlog, Item, match
from nightcrew.model.component import Component
from nightcrew.model.issue import Issue
from nightcrew.model.state import State
from nightcrew.model.task import TaskRef

if TYPE_CHECKING:
    from nightcrew.forge.forge import Forge

_LARGEST_BACKLOG = 2 * 2**20


@dataclass(frozen=True)
class OpenIssues:
    labelled: list[Issue] = field(default_factory=list)
    passed_over: list[Issue] = field(default_factory=list)
    """Maintainers' issues that lack the label. Those of strangers are not even held here."""

    @classmethod
    def on(cls, forge: "Forge") -> Self:
        issues = forge.issues("open", labelled=False)
        unlabelled = [issue for issue in issues if not issue.is_labelled and not issue.marker]
        return cls([issue for issue in issues if issue.is_labelled], forge.by_maintainers(unlabelled))

    def to_plan(self, state: State, component: str, names: list[str]) -> list[Issue]:
        planned = state.tasks_by_issue()
        theirs = (issue for issue in self.labelled if not issue.marker and issue.number not in planned)
        return [issue for issue in theirs if issue.component(names) in ("", component)]


@dataclass(frozen=True)
class PlanInputs:
    component: Component
    instructions: str
    files: dict[str, str]
    """The text of the backlog files, by path."""
    goal: TaskRef | None = None
    """To be planned in place of a backlog."""

    @cached_property
    def _items(self) -> list[Item]:
        texts = (text for path, text in self.files.items() if path.casefold().endswith(layout.BACKLOG_FILES[0]))
        return read_items(next(texts, ""))

    def backlog(self, state: State) -> Backlog:
        if self.goal:
            return Backlog([], [])
        shared = any(path.casefold() == layout.BACKLOG_FILES[0] for path in self.files)
        return match(self._items, state, self.component.name, shared=shared)

    def digest(self, state: State) -> str:
        """Blind to spacing. A task that gets stuck is news to the planner; one that lands is not."""
        tasks = state.of(self.component.name).tasks.values()
        stuck = [task.id for task in tasks if task.needs_person and not task.pull_request]
        texts = [text.split() for text in (self.instructions, *self.files.values())]
        return hashlib.sha256(json.dumps([texts, stuck]).encode()).hexdigest()[:20]


def read_inputs(root: Path, component: Component, instructions: str) -> PlanInputs:
    files = {}
    for name in layout.BACKLOG_FILES:
        candidates = (path for folder in (root / component.path, root) for path in _named(folder, name))
        if found := next(candidates, None):
            path = found.relative_to(root).as_posix()
            if found.stat().st_size > _LARGEST_BACKLOG:
                raise reading.BadFile(path, f"it is over {_LARGEST_BACKLOG >> 20} MB. Move what is done out of it.")
            files[path] = reading.text_of(path, found.read_bytes())
    return PlanInputs(component, instructions, {path: text for path, text in files.items() if text.strip()})


def _named(folder: Path, name: str) -> list[Path]:
    """In any letter case, the exact one first."""
    return sorted((p for p in folder.glob("*") if p.name.casefold() == name and p.is_file()), reverse=True)
