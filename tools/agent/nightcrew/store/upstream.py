"""Where the tip is: on the remote, or in the local repository."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from nightcrew.errors import NeedsPerson
from nightcrew.store.user_checkout import checkout_of
from nightcrew.system.git.remote import Remote
from nightcrew.system.git.repository import Repository


@dataclass(frozen=True)
class Move:
    old: str | None
    new: str


class Upstream(Protocol):
    @property
    def remote(self) -> Remote | None: ...

    def last_known(self, branch: str) -> str | None: ...

    def latest(self, branch: str) -> str | None: ...

    def publish(self, moves: Mapping[str, Move]) -> bool:
        """Fast-forward branches. False means that they may not have moved: look again."""


@dataclass(frozen=True)
class RemoteUpstream:
    remote: Remote

    def last_known(self, branch: str) -> str | None:
        return self.remote.repository.resolve(self.remote.tracking(branch))

    def latest(self, branch: str) -> str | None:
        return self.remote.fetch(branch)

    def publish(self, moves: Mapping[str, Move]) -> bool:
        return self.remote.push({branch: move.new for branch, move in moves.items()})


class CheckoutInTheWay(NeedsPerson):
    pass


@dataclass(frozen=True)
class LocalUpstream:
    repository: Repository
    remote: None = None

    def last_known(self, branch: str) -> str | None:
        return self.repository.resolve(f"refs/heads/{branch}")

    def latest(self, branch: str) -> str | None:
        return self.last_known(branch)

    def publish(self, moves: Mapping[str, Move]) -> bool:
        return all(self._move(branch, move) for branch, move in moves.items())

    def _move(self, branch: str, move: Move) -> bool:
        checkout = checkout_of(self.repository, branch)
        if checkout is None:
            return self.repository.git.attempt("update-ref", f"refs/heads/{branch}", move.new, move.old or "").ok
        # Moving the ref of a checked-out branch would stage the reverse of the change.
        refusal = checkout.fast_forward(move.new)
        if refusal and self.latest(branch) == move.old:
            raise CheckoutInTheWay(
                f"{branch} cannot move in {checkout.repository.root}: {refusal}\n"
                "Commit or stash what is in the way, and run again."
            )
        return not refusal
