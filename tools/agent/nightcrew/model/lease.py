"""A claim that ends by itself when its holder stops renewing it."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Annotated

from pydantic import AwareDatetime

from nightcrew.model.document import SPARSE, Document


class CiRun(Document):
    id: int
    attempt: int = 1
    repository: str = ""


class Holder(Document):
    """One nightcrew process."""

    name: str
    machine: str = ""
    """Equal only where process ids mean the same: one boot, one PID namespace."""
    pid: int = 0
    started: float = 0
    """Tells the process from a later one with its id."""
    ci_run: Annotated[CiRun | None, SPARSE] = None
    """The lease is free once the forge says that this run has ended."""


class Lease(Document):
    holder: Holder
    token: str
    since: AwareDatetime
    expires: AwareDatetime


@dataclass(frozen=True)
class Claimant:
    """A worker's side of its leases."""

    holder: Holder
    token: str
    term: timedelta
    known_dead: Callable[[Holder], bool]

    def lease(self, now: datetime) -> Lease:
        return Lease(holder=self.holder, token=self.token, since=now, expires=now + self.term)

    def respects(self, lease: Lease, now: datetime) -> bool:
        return lease.expires > now and not self.known_dead(lease.holder)
