"""What a worker notes on this machine as it goes, so that the next run can carry on after a crash or an outage."""

from pathlib import Path

from pydantic import BaseModel, ValidationError

from nightcrew.model.schedule import takeable
from nightcrew.model.state import State
from nightcrew.model.task import TaskRef
from nightcrew.model.usage import Usage
from nightcrew.model.work import Work
from nightcrew.system.files import write_atomically
from nightcrew.system.repository import Repository


class InClone(BaseModel, defer_build=True):
    """An agent's edits that no snapshot holds yet."""

    place: Path
    before: str
    """The files as the agent found them."""


class Memo(BaseModel, defer_build=True):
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


class Memos:
    def __init__(self, repository: Repository) -> None:
        self._repository, self._folder = repository, repository.common_dir / "nightcrew" / "memos"

    def write(self, memo: Memo) -> None:
        write_atomically(self._file(memo.ref), memo.model_dump_json())

    def forget(self, ref: TaskRef, token: str) -> None:
        """Unless the worker that took the task over has written its own."""
        if (memo := self.read(ref)) and memo.token == token:
            self._file(ref).unlink(missing_ok=True)

    def read(self, ref: TaskRef) -> Memo | None:
        return _read(self._file(ref))

    def usable(self, ref: TaskRef) -> Memo | None:
        """Git may have pruned the work, since no ref points to it."""
        memo = self.read(ref)
        return memo if memo and not memo.in_clone and self._repository.resolve(memo.work.commit) else None

    def all(self) -> list[Memo]:
        return [memo for path in self._folder.glob("*/*.json") if (memo := _read(path))]

    def forget_settled(self, state: State) -> None:
        for memo in self.all():
            if memo.ref not in state or not takeable(state[memo.ref]):
                self.forget(memo.ref, memo.token)

    def _file(self, ref: TaskRef) -> Path:
        return self._folder / f"{ref.slug}.json"


def _read(path: Path) -> Memo | None:
    try:
        return Memo.model_validate_json(path.read_bytes())
    except (FileNotFoundError, ValidationError):
        return None
