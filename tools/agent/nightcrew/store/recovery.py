"""What a worker notes on this machine as it goes, so that the next run can carry on after a crash or an outage."""

from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from nightcrew.model.schedule import takeable
from nightcrew.model.state import State
from nightcrew.model.task import TaskRef
from nightcrew.model.usage import Usage
from nightcrew.model.work import Work
from nightcrew.system.git.repository import Repository

_OWED = ".owed"


class InClone(BaseModel, defer_build=True):
    """An agent's edits that no snapshot holds yet."""

    place: Path
    before: str
    """The files as the agent found them."""


class RecoveryRecord(BaseModel, defer_build=True):
    ref: TaskRef
    token: str
    """Of the claim that it was written under."""
    work: Work
    finished: bool = False
    """The agent is done with the work, and the judge has not refused it."""
    in_clone: InClone | None = None
    refund: bool = False
    """The attempt was cut short through no fault of the task's, and the remote could not be told."""
    usage: list[Usage] = []
    next_token: str = ""
    """Of a claim that was about to be pushed. If it arrived, no agent has started under it."""


class RecoveryRecords:
    def __init__(self, repository: Repository) -> None:
        self._repository, self._folder = repository, repository.common_dir / "nightcrew" / "memos"

    def write(self, memo: RecoveryRecord) -> None:
        """As one more line. If that is cut short, the one before it counts."""
        self._file(memo.ref).parent.mkdir(parents=True, exist_ok=True)
        with self._file(memo.ref).open("a", encoding="utf-8") as file:
            file.write("\n" + memo.model_dump_json())
        self._file(memo.ref, _OWED).unlink(missing_ok=True)

    def owe_refund(self, ref: TaskRef, token: str) -> None:
        """By a rename, which works on a full disk."""
        if (memo := _read(self._file(ref))) and memo.token == token:
            self._file(ref).replace(self._file(ref, _OWED))

    def forget(self, ref: TaskRef, token: str) -> None:
        """Unless the worker that took the task over has written its own."""
        if (memo := self.read(ref)) and memo.token == token:
            for ending in (".json", _OWED):
                self._file(ref, ending).unlink(missing_ok=True)

    def read(self, ref: TaskRef) -> RecoveryRecord | None:
        return _read(self._file(ref)) or _read(self._file(ref, _OWED))

    def usable(self, state: State, ref: TaskRef) -> tuple[RecoveryRecord | None, bool]:
        """And whether it is current: one from before the task's last claim may be of work that has landed."""
        memo, lease = self.read(ref), state.claim(ref)
        # Git may have pruned the work, since no ref points to it.
        if not memo or memo.in_clone or not self._repository.resolve(memo.work.commit):
            return None, False
        if lease and lease.token == memo.next_token != memo.token:
            memo = memo.model_copy(update={"token": lease.token, "refund": True, "usage": []})
        return memo, lease is not None and lease.token == memo.token

    def all(self) -> list[RecoveryRecord]:
        return [memo for path in self._folder.glob("*/*") if path.suffix in (".json", _OWED) and (memo := _read(path))]

    def forget_settled(self, state: State) -> None:
        for memo in self.all():
            if memo.ref not in state or not takeable(state[memo.ref]):
                self.forget(memo.ref, memo.token)

    def _file(self, ref: TaskRef, ending: str = ".json") -> Path:
        return self._folder / f"{ref.slug}{ending}"


def _read(path: Path) -> RecoveryRecord | None:
    with suppress(FileNotFoundError):
        for line in reversed(path.read_bytes().split(b"\n")):
            with suppress(ValidationError):
                memo = RecoveryRecord.model_validate_json(line)
                memo.refund |= path.suffix == _OWED
                return memo
    return None
