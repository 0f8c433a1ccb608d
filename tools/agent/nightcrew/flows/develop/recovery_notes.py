"""A worker keeps one task's recovery record up to date, so that a crash loses nothing that an agent has made."""

import logging
import threading

from nightcrew.flows.runtime.spending import Ledger
from nightcrew.model.claim import Claim
from nightcrew.model.work import Work
from nightcrew.store.recovery import InClone, RecoveryRecord, RecoveryRecords

_log = logging.getLogger(__name__)


class RecoveryNotes:
    """This writes the record of one claimed task. The claim's other threads use it too."""

    def __init__(self, records: RecoveryRecords, claim: Claim, ledger: Ledger, work: Work, *, finished: bool) -> None:
        self._records = records
        self._ledger = ledger
        self._lock = threading.Lock()
        self._latest = RecoveryRecord(ref=claim.ref, token=claim.claimant.token, work=work, finished=finished)

    @property
    def latest(self) -> RecoveryRecord:
        """This is how far the task has come, whether or not the disk took that."""
        with self._lock:
            return self._latest

    def note(self, work: Work, *, finished: bool = False, in_clone: InClone | None = None) -> None:
        """Record the work. This raises on a full disk, which stops the run."""
        with self._lock:
            self._write(work=work, finished=finished, in_clone=in_clone)

    def try_to_note(self, work: Work, *, finished: bool = False, in_clone: InClone | None = None) -> None:
        """Record the work if the disk allows. Otherwise the record before this one is good enough."""
        try:
            self.note(work, finished=finished, in_clone=in_clone)
        except OSError as error:
            _log.debug("The recovery record stays as it was: %s", error)

    def drop_written_usage(self) -> None:
        """Take the agent runs out of the record that the state now has, so that no later run counts them twice."""
        with self._lock:
            try:
                if self._latest.usage:
                    self._write()
            except OSError as error:
                _log.debug("The recovery record stays as it was: %s", error)

    def owe_refund(self) -> None:
        """Record that the attempt must not count, in case the state cannot be told."""
        latest = self.latest
        try:
            self._records.owe_refund(latest.ref, latest.token)
        except OSError as error:
            _log.debug("The refund could not be recorded: %s", error)

    def forget(self) -> None:
        """Remove the record, once the claim has ended."""
        latest = self.latest
        self._records.forget(latest.ref, latest.token)

    def _write(self, **changes: object) -> None:
        self._latest = self._latest.model_copy(update={**changes, "usage": self._ledger.unwritten().usage})
        self._records.write(self._latest)
