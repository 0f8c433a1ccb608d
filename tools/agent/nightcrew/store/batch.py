"""Changes that threads make at the same moment, as one transaction. A stop signal leaves time for few pushes."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from nightcrew.errors import NightcrewError
from nightcrew.model.text import listed
from nightcrew.store.store import Store, Transaction

T = TypeVar("T")


class Batch:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._queue: deque[tuple[str, Callable[[Transaction], Any], Future[Any]]] = deque()

    def transact(self, subject: str, change: Callable[[Transaction], T], *, patience: float) -> T:
        """If `change` raises, it must have changed nothing."""
        future: Future[T] = Future()
        self._queue.append((subject, change, future))
        with self._store.turn():
            if not future.done():
                self._flush(patience)
        return future.result()

    def _flush(self, patience: float) -> None:
        subjects, changes, futures = zip(*(self._queue.popleft() for _ in range(len(self._queue))), strict=True)
        try:
            results = self._store.transact(
                listed(subjects, 3), lambda each: [_tried(change, each) for change in changes], patience=patience
            )
        except Exception as error:
            results = [error] * len(futures)
        for future, result in zip(futures, results, strict=True):
            (future.set_exception if isinstance(result, Exception) else future.set_result)(result)


def _tried(change: Callable[[Transaction], Any], transaction: Transaction) -> Any:
    try:
        return change(transaction)
    except NightcrewError as error:
        return error
