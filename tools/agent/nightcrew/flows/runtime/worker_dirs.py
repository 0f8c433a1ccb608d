"""Each worker keeps its checkouts in a folder of its own. Later workers use it again, so that caches stay warm."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from nightcrew.flows.project import Project
from nightcrew.flows.runtime.snapshot import take_snapshot
from nightcrew.model.work import Work
from nightcrew.store.recovery import InClone, RecoveryRecord, RecoveryRecords
from nightcrew.system.files import is_full, locked
from nightcrew.system.git.checkout import Checkout
from nightcrew.system.process.supervised import end_marked

# Another run may be judging commits that have no ref, but not for this long.
_UNUSED_OBJECTS_SECONDS = 24 * 3600

MARK = "NIGHTCREW_PLACE"
"""An agent has its worker's folder in this variable, by which it is found if it outlives that worker."""


def checkout_in(project: Project, worker_dir: Path, name: str) -> Checkout:
    """Return one of a worker's private checkouts."""
    return Checkout(project.checkout_source, worker_dir / name)


@contextmanager
def free_worker_dir(project: Project, warn: Callable[[str], None]) -> Iterator[Path]:
    """Lock the first folder that no worker has."""
    project.work_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    with _first_free(project.work_dir / "workers") as worker_dir:
        _salvage(project, worker_dir, warn)
        yield worker_dir


@contextmanager
def free_number(project: Project) -> Iterator[int]:
    """Lock a number that no worker of any project on this machine has, so that gates can choose ports by it."""
    with _first_free(project.work_dir.parent / "numbers") as folder:
        yield int(folder.name)


def salvage_all(project: Project, warn: Callable[[str], None]) -> None:
    """Save what killed workers left in any folder, and then let go of the objects that no task needs any more."""
    records = RecoveryRecords(project.repository).all()
    for worker_dir in {record.in_clone.worker_dir for record in records if record.in_clone}:
        with locked(worker_dir / "lock") as is_free:
            if is_free:
                _salvage(project, worker_dir, warn)
    if project.repository.own_dir:
        project.repository.own_dir.prune(project.repository.git, _UNUSED_OBJECTS_SECONDS)


def idle_worker_dirs(project: Project, warn: Callable[[str], None]) -> Iterator[Path]:
    """Yield the folders that no worker has. Each is locked, and has been salvaged, while the caller has it."""
    for lock in sorted(project.work_dir.glob("workers/*/lock")):
        with locked(lock) as is_free:
            if is_free:
                _salvage(project, lock.parent, warn)
                yield lock.parent


@contextmanager
def _first_free(parent: Path) -> Iterator[Path]:
    for number in count(1):
        folder = parent / str(number)
        with locked(folder / "lock") as is_free:
            if is_free:
                yield folder
                return


def _salvage(project: Project, worker_dir: Path, warn: Callable[[str], None]) -> None:
    """Take the snapshot that a killed worker did not, and put it into its task's recovery record."""
    records = RecoveryRecords(project.repository)
    for record in records.all():
        if record.in_clone and record.in_clone.worker_dir == worker_dir:
            end_marked(MARK, str(worker_dir))
            work = _work_in_clone(project, worker_dir, record, record.in_clone, warn)
            changes = {"work": work} if work else {"finished": False}
            records.write(record.model_copy(update={**changes, "in_clone": None}))


def _work_in_clone(
    project: Project, worker_dir: Path, record: RecoveryRecord, start: InClone, warn: Callable[[str], None]
) -> Work | None:
    clone = checkout_in(project, worker_dir, "agent")
    if not clone.is_intact:
        return None
    try:
        return take_snapshot(project.store, clone, record.work, start, warn).work
    except Exception as error:
        # On a full disk the work is still there, for a later run to save.
        if is_full(worker_dir):
            raise
        warn(f"What the agent had written for {record.ref} cannot be read. {error}")
        return None
