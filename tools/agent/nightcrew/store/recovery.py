"""A worker notes its progress on this machine, so that the next run can carry on after a crash or an outage."""

import logging
from pathlib import Path

from pydantic import AliasChoices, BaseModel, Field, ValidationError

from nightcrew.model.lease import Lease
from nightcrew.model.schedule import takeable
from nightcrew.model.state import State
from nightcrew.model.task import TaskRef
from nightcrew.model.usage import Usage
from nightcrew.model.work import Work
from nightcrew.system.git.repository import Repository
from nightcrew.system.git.trees import Entry

_PLAIN = ".json"
# A record's file is renamed to this when its attempt must be refunded.
_REFUND_OWED = ".owed"

_log = logging.getLogger(__name__)


class InClone(BaseModel, defer_build=True):
    """This says where an agent's edits are that no snapshot holds yet."""

    worker_dir: Path = Field(validation_alias=AliasChoices("worker_dir", "place"))
    before: str
    """This tree has the files as the agent found them."""
    component_path: str = "."
    by_products: dict[str, Entry] = {}
    """The gates write these files by themselves, and the task does not name them."""


class RecoveryRecord(BaseModel, defer_build=True):
    """This is how far a worker had come with a task."""

    ref: TaskRef
    token: str
    """The record was written under the claim with this token."""
    work: Work
    finished: bool = False
    """The agent is done with the work, and the judge has not refused it."""
    in_clone: InClone | None = None
    refund: bool = False
    """The attempt was cut short through no fault of the task's, and the remote could not be told."""
    usage: list[Usage] = []
    """The state does not know of these agent runs yet."""
    next_token: str = ""
    """A claim with this token was about to be pushed. If it arrived, no agent has started under it."""

    def under(self, lease: Lease | None) -> "RecoveryRecord | None":
        """Return the record as it applies under a task's last claim. One from before that may be of landed work."""
        if lease is None:
            return None
        if lease.token == self.token:
            return self
        if lease.token == self.next_token:
            return self.model_copy(update={"token": lease.token, "refund": True, "usage": []})
        return None


class RecoveryRecords:
    """These are the records of one repository, with a file for each task inside its git directory."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._folder = repository.common_dir / "nightcrew" / "memos"

    def write(self, record: RecoveryRecord) -> None:
        """Append the record as one more line. If a crash cuts that short, the line before it counts."""
        path = self._file(record.ref)
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a", encoding="utf-8") as file:
            file.write("\n" + record.model_dump_json())
        self._file(record.ref, _REFUND_OWED).unlink(missing_ok=True)
        needed = [record.work.commit, record.in_clone.before] if record.in_clone else [record.work.commit]
        self._hold(record.ref, needed)

    def owe_refund(self, ref: TaskRef, token: str) -> None:
        """Note that the attempt must be refunded. It is a rename, since that works on a full disk."""
        record = _read(self._file(ref))
        if record and record.token == token:
            self._file(ref).replace(self._file(ref, _REFUND_OWED))

    def forget(self, ref: TaskRef, token: str) -> None:
        """Remove a task's record, unless the worker that took the task over has written its own."""
        record = self.read(ref)
        if record and record.token == token:
            for suffix in (_PLAIN, _REFUND_OWED):
                self._file(ref, suffix).unlink(missing_ok=True)
            self._hold(ref, [])

    def forget_settled(self, state: State) -> None:
        """Remove the records of tasks that no run will take."""
        for record in self.all():
            if record.ref not in state or not takeable(state[record.ref]):
                self.forget(record.ref, record.token)

    def read(self, ref: TaskRef) -> RecoveryRecord | None:
        """Return a task's record, if it has one."""
        return _read(self._file(ref)) or _read(self._file(ref, _REFUND_OWED))

    def all(self) -> list[RecoveryRecord]:
        """Return the records of all tasks."""
        # Where a crash left both files, the plain one is the later, and comes last.
        paths = [*self._folder.glob(f"*/*{_REFUND_OWED}"), *self._folder.glob(f"*/*{_PLAIN}")]
        return [record for record in map(_read, paths) if record]

    def usable(self) -> dict[TaskRef, RecoveryRecord]:
        """Return the records whose work is in a snapshot that git has not pruned."""
        latest = {record.ref: record for record in self.all()}
        return {
            ref: record
            for ref, record in latest.items()
            if not record.in_clone and self._repository.resolve(record.work.commit)
        }

    def _hold(self, ref: TaskRef, object_ids: list[str]) -> None:
        if self._repository.own_dir:
            self._repository.own_dir.hold(str(ref), object_ids)

    def _file(self, ref: TaskRef, suffix: str = _PLAIN) -> Path:
        return self._folder / f"{ref.slug}{suffix}"


def _read(path: Path) -> RecoveryRecord | None:
    """Return the last whole record in a file."""
    try:
        lines = path.read_bytes().split(b"\n")
    except FileNotFoundError:
        return None
    for line in filter(None, reversed(lines)):
        try:
            record = RecoveryRecord.model_validate_json(line)
        except ValidationError:
            _log.debug("A line of %s is cut short, and is passed over.", path)
            continue
        if path.suffix == _REFUND_OWED:
            record.refund = True
        return record
    return None
