"""The folders in which workers keep their checkouts. They are reused, so that caches stay warm."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from nightcrew.flows.project import Project
from nightcrew.flows.runtime.snapshot import with_edits
from nightcrew.store.recovery import RecoveryRecords
from nightcrew.system.files import is_full, locked
from nightcrew.system.git.checkout import Checkout
from nightcrew.system.git.program import GitError
from nightcrew.system.process.supervised import end_marked

MARK = "NIGHTCREW_PLACE"
"""The variable by which an agent is found that outlived its worker."""


def agent_clone(project: Project, place: Path) -> Checkout:
    return Checkout(project.repository, place / "agent", project.copies, project.objects)


@contextmanager
def free_place(project: Project, warn: Callable[[str], None]) -> Iterator[Path]:
    project.work_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    with _first_free(project.work_dir / "workers") as place:
        _salvage(project, place, warn)
        yield place


@contextmanager
def free_number(project: Project) -> Iterator[int]:
    """One that no worker of any project on this machine has, so that gates can choose ports by it."""
    with _first_free(project.work_dir.parent / "numbers") as folder:
        yield int(folder.name)


def salvage(project: Project, warn: Callable[[str], None]) -> None:
    """In all places, since a run may have fewer workers than the one that was killed."""
    for place in {memo.in_clone.place for memo in RecoveryRecords(project.repository).all() if memo.in_clone}:
        with locked(place / "lock") as held:
            if held:
                _salvage(project, place, warn)


def idle_places(project: Project, warn: Callable[[str], None]) -> Iterator[Path]:
    """Each is locked, and has been salvaged, while the caller has it."""
    for lock in sorted(project.work_dir.glob("workers/*/lock")):
        with locked(lock) as held:
            if held:
                _salvage(project, lock.parent, warn)
                yield lock.parent


@contextmanager
def _first_free(parent: Path) -> Iterator[Path]:
    for number in count(1):
        with locked(parent / str(number) / "lock") as held:
            if held:
                yield parent / str(number)
                return


def _salvage(project: Project, place: Path, warn: Callable[[str], None]) -> None:
    """Take the snapshot that a killed worker did not."""
    memos = RecoveryRecords(project.repository)
    for memo in memos.all():
        if not memo.in_clone or memo.in_clone.place != place:
            continue
        end_marked(MARK, str(place))
        clone, work = agent_clone(project, place), None
        try:
            if clone.is_intact:
                work = with_edits(project, clone, memo.work, memo.in_clone.before, warn)[0]
        except GitError as error:
            if is_full(place):
                raise
            warn(f"What the agent had written for {memo.ref} cannot be read. {error}")
        changes = {"work": work} if work else {"finished": False}
        memos.write(memo.model_copy(update={**changes, "in_clone": None}))
