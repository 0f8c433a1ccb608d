"""Removing what no run needs any more."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from nightcrew.flows.project import Project
from nightcrew.flows.runtime import worker_dirs as places
from nightcrew.model import layout
from nightcrew.model.task import Status
from nightcrew.store.kept_work import KeptWork
from nightcrew.system.files import last_change, remove
from nightcrew.system.process.machine import is_running


@dataclass
class Removed:
    clones: list[Path] = field(default_factory=list)
    logs: list[Path] = field(default_factory=list)
    branches: list[str] = field(default_factory=list)


def clean(project: Project, older_than: float, warn: Callable[[str], None], *, dry_run: bool) -> Removed:
    """Files go first, so that a full disk or a remote that is down does not stand in the way."""
    removed = Removed(logs=list(_old_logs(project, time.time() - older_than)))
    for folder in removed.logs if not dry_run else ():
        remove(folder)
    for place in places.idle_places(project, warn):
        contents = [path for path in sorted(place.iterdir()) if path.name != "lock"]
        removed.clones += [path for path in contents if not path.name.startswith(".")]
        for path in contents if not dry_run else ():
            remove(path)
    kept = KeptWork(project.store)
    # Listed before the state is read: a branch that is pushed after that is not judged by it.
    branches, state = kept.untouched(), project.store.state(project.store.latest_tip())
    finished = {f"{layout.WORK_BRANCHES}/{ref.slug}" for ref, task in state.tasks() if task.status == Status.COMPLETED}
    removed.branches = sorted(branch for branch in branches if branch.rpartition("/")[0] in finished)
    if not dry_run:
        kept.delete(removed.branches)
    return removed


def _old_logs(project: Project, before: float) -> Iterator[Path]:
    for folder in sorted(project.work_dir.glob("logs/*")):
        pid, changed = folder.name.rpartition("-")[2], last_change(folder)
        if changed <= before and not (pid.isdecimal() and is_running(int(pid), since=changed)):
            yield folder
