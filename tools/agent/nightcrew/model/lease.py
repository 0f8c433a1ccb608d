"""A lease lets one worker hold something, and ends by itself when that worker stops renewing it."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Annotated

from pydantic import AwareDatetime

from nightcrew.model.document import SPARSE, Document


class CiRun(Document):
    """This is one run of a workflow on the forge."""

    id: int
    attempt: int = 1
    repository: str = ""


class Holder(Document):
    """This is one nightcrew process."""

    name: str
    machine: str = ""
    """This is equal only where process ids mean the same: in one boot, and one PID namespace."""
    pid: int = 0
    started: float = 0
    """This tells the process from a later one with its id."""
    ci_run: Annotated[CiRun | None, SPARSE] = None
    """The lease is free once the forge says that this run has ended."""


class Lease(Document):
    """A lease says who holds something, and until when."""

    holder: Holder
    token: str
    since: AwareDatetime
    expires: AwareDatetime


@dataclass(frozen=True)
class Claimant:
    """This is a run as it takes leases, and as it looks at those of others."""

    holder: Holder
    token: str
    term: timedelta
    """A lease lasts this long unless it is renewed."""
    dead: tuple[Holder, ...] = ()
    """These holders were found dead, so their leases no longer count."""

    def lease(self, now: datetime) -> Lease:
        """Return a new lease of this run's."""
        return Lease(holder=self.holder, token=self.token, since=now, expires=now + self.term)

    def respects(self, lease: Lease, now: datetime) -> bool:
        """Say whether a lease still counts."""
        return lease.expires > now and lease.holder not in self.dead
