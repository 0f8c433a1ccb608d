"""Another tool's tasks join a component, in one transaction."""

import hashlib
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass, field
from pathlib import Path

from nightcrew.flows.project import Project
from nightcrew.importers.detect import read_source
from nightcrew.importers.source import Draft, Source
from nightcrew.model import goals, graph, layout
from nightcrew.model.state import State
from nightcrew.model.task import Imported, Status, Task, TaskRef, last_number
from nightcrew.model.text import counted, folded, listed, paragraphs, plain
from nightcrew.store.store import Transaction


@dataclass
class Import:
    source: Source
    added: list[tuple[TaskRef, Task]] = field(default_factory=list)
    known: list[TaskRef] = field(default_factory=list)
    """Those that an earlier import brought."""
    notes: list[str] = field(default_factory=list)

    @property
    def figures(self) -> dict[str, int]:
        """Of the file."""
        drafts = self.source.drafts
        done, edges = sum(d.status == Status.COMPLETED for d in drafts), sum(len(set(d.dependencies)) for d in drafts)
        return {"tasks": len(drafts), "done": done, "dependencies": edges}


def import_tasks(project: Project, path: Path, component: str | None, *, dry_run: bool) -> Import:
    home = project.components.one(component).name
    source, file = read_source(path)
    _order_by_rank(source.drafts)
    file = file.resolve()
    # A path outside the repository means nothing in another clone.
    origin = plain(file.relative_to(project.root).as_posix() if file.is_relative_to(project.root) else file.name)
    if dry_run:
        return _Merge(project.sync.view(), home, source, origin).apply()

    def merge(transaction: Transaction) -> Import:
        merging = _Merge(transaction.state, home, source, origin)
        done = merging.apply()
        transaction.files |= {path: project.secrets.mask(text).encode() for path, text in merging.specs.items()}
        transaction.subject = f"import {counted(len(done.added), 'task')} from {origin}"
        return done

    return project.write("import", merge)


def _order_by_rank(drafts: list[Draft]) -> None:
    """All ranks from 3 on become P3, so among those only the order can keep them."""
    places = [place for place, draft in enumerate(drafts) if (draft.rank or 0) >= 3]
    for place, draft in zip(places, sorted((drafts[p] for p in places), key=lambda d: d.rank or 0), strict=True):
        drafts[place] = draft


class _Merge:
    def __init__(self, state: State, home: str, source: Source, origin: str) -> None:
        self._state, self._home, self._source, self._origin = state, home, source, origin
        self._done = Import(source, notes=list(dict.fromkeys(source.notes)))
        self.specs: dict[str, str] = {}

    def apply(self) -> Import:
        state, source, done = self._state, self._source, self._done
        refs = self._known()
        done.known = list(refs.values())
        new = [place for place in range(len(source.drafts)) if place not in refs]
        first = last_number(self._home, state.of(self._home).tasks) + 1
        refs |= {place: TaskRef(self._home, f"{self._home}-{number}") for number, place in enumerate(new, first)}
        by_id = {
            draft.id.casefold(): refs[place] for place, draft in reversed(list(enumerate(source.drafts))) if draft.id
        }
        needs = {refs[place]: self._needs(source.drafts[place], by_id) for place in new}
        for ref, other in graph.break_cycles(needs):
            done.notes.append(f"{ref.id} waiting for {other.id} would close a cycle, so that dependency was left out.")
        goal_ids = self._goals()
        for place in new:
            draft, ref = source.drafts[place], refs[place]
            state.add(self._home, self._task(draft, ref, needs[ref], goal_ids.get(draft.goal, "")))
            done.added.append((ref, state[ref]))
            self.specs |= {layout.spec(*ref): draft.spec} if draft.spec else {}
        self._add_history(by_id, needs.keys())
        if source.left_out:
            keys = (f"{key} ({count:,})" for key, count in source.left_out.most_common())
            done.notes.append(f"These keys have no place here: {listed(keys, 30)}.")
        return done

    def _imported(self, original_id: str, title: str) -> Imported:
        digest = hashlib.sha256(folded(title).encode(errors="replace")).hexdigest()[:12]
        return Imported(format=self._source.format, source=self._origin, id=plain(original_id), digest=digest)

    def _known(self) -> dict[int, TaskRef]:
        """By the places of the drafts. A file may have been moved or renumbered, or its titles reworded."""
        earlier = {ref: task.imported for ref, task in self._state.tasks() if task.imported}
        drafts = [self._imported(draft.id, draft.title) for draft in self._source.drafts]
        keys: list[Callable[[Imported], Hashable]] = [
            lambda each: (each.id, each.digest),
            lambda each: (each.source, each.format, each.digest),
        ]
        keys += [lambda each: each.id and (each.source, each.format, each.id)] * self._source.stable_ids
        found: dict[int, TaskRef] = {}
        for key in keys:
            free, taken = defaultdict[Hashable, deque[TaskRef]](deque), set(found.values())
            for ref in (ref for ref in earlier if ref not in taken):
                free[key(earlier[ref])].append(ref)
            for place, draft in enumerate(drafts):
                if place not in found and key(draft) and free[key(draft)]:
                    found[place] = free[key(draft)].popleft()
        return found

    def _needs(self, draft: Draft, by_id: dict[str, TaskRef]) -> list[TaskRef]:
        for other in (each for each in dict.fromkeys(draft.dependencies) if each.casefold() not in by_id):
            self._done.notes.append(f"{draft.id or draft.title} depends on {other}, which is not in the file.")
        return list(dict.fromkeys(by_id[key] for each in draft.dependencies if (key := each.casefold()) in by_id))

    def _goals(self) -> dict[str, str]:
        known = {(g.imported.id, g.imported.digest): ref for ref, g in self._state.goals() if g.imported}
        found = {}
        for goal in self._source.goals:
            imported = self._imported(goal.id, goal.name)
            ref = known.get((imported.id, imported.digest))
            found[goal.id] = (ref or goals.add(self._state, self._home, goal.but(imported=imported))).seen_from(
                self._home
            )
        return found

    def _task(self, draft: Draft, ref: TaskRef, needs: list[TaskRef], goal: str) -> Task:
        return Task(
            **draft.fields,
            title=draft.title.strip() or "Untitled",
            description=plain(paragraphs(*draft.text)),
            id=ref.id,
            status=draft.status,
            priority=draft.priority,
            acceptance_criteria=list(map(plain, draft.criteria)),
            dependencies=[other.seen_from(self._home) for other in needs],
            goal=goal,
            imported=self._imported(draft.id, draft.title),
        )

    def _add_history(self, by_id: dict[str, TaskRef], new: Collection[TaskRef]) -> None:
        events = self._state.of(self._home).new_events
        for event in self._source.events:
            if (ref := by_id.get(event.task.casefold())) and ref in new:
                events.append(event.model_copy(update={"task": ref.id}))
        if new:
            details = {"format": self._source.format, "source": self._origin, "tasks": len(new)}
            self._state.record(self._home, "import", details=details)
