"""Changes that threads make at the same moment go out as one transaction: a stop signal leaves time for few pushes."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, NamedTuple, TypeVar

from nightcrew.errors import NightcrewError
from nightcrew.model.text import listed
from nightcrew.store.store import Store, Transaction

T = TypeVar("T")


class _Request(NamedTuple):
    """This is one thread's change, and where that thread waits for its outcome."""

    subject: str
    change: Callable[[Transaction], Any]
    retry_for: float
    outcome: Future[Any]


class Batch:
    """The thread that gets the write lock next writes the changes of all who wait here."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._requests: list[_Request] = []

    def transact(self, subject: str, change: Callable[[Transaction], T], *, retry_for: float) -> T:
        """Do as `Store.transact` does. If `change` raises, it must have changed nothing."""
        outcome: Future[T] = Future()
        with self._lock:
            self._requests.append(_Request(subject, change, retry_for, outcome))
        with self._store.write_lock.held():
            if not outcome.done():
                self._write_all()
        return outcome.result()

    def _write_all(self) -> None:
        with self._lock:
            requests = self._requests
            self._requests = []

        def apply_all(transaction: Transaction) -> list[Any]:
            return [_result_or_error(request.change, transaction) for request in requests]

        subject = listed((request.subject for request in requests), 3)
        # A worker that is stopping must not wait out an outage for the others.
        retry_for = min(request.retry_for for request in requests)
        try:
            results = self._store.transact(subject, apply_all, retry_for=retry_for)
        except BaseException as error:
            # It is raised again in each thread that waits.
            results = [error for _ in requests]
        for request, result in zip(requests, results, strict=True):
            if isinstance(result, BaseException):
                request.outcome.set_exception(result)
            else:
                request.outcome.set_result(result)


def _result_or_error(change: Callable[[Transaction], Any], transaction: Transaction) -> Any:
    """Apply one change, so that its refusal does not stop the others."""
    try:
        return change(transaction)
    except NightcrewError as error:
        return error
