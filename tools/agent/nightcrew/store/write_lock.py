"""The write lock queues the writers of one machine, so that they do not race each other at the remote."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from nightcrew.system.files import locked
from nightcrew.system.git.repository import Repository

# Git alone keeps the state safe, so a lock that a frozen process holds is passed after this long.
_LONGEST_WAIT_SECONDS = 15


class WriteLock:
    """One thread of one process holds this at a time. That thread may take it again."""

    def __init__(self, repository: Repository) -> None:
        self._file = repository.common_dir / "nightcrew" / "store.lock"
        self._shutdown = repository.git.shutdown
        self._among_threads = threading.RLock()
        self._is_held = False

    @contextmanager
    def held(self) -> Iterator[None]:
        """Wait behind this machine's other writers."""
        with self._among_threads:
            if self._is_held:
                yield
                return
            with locked(self._file, _LONGEST_WAIT_SECONDS, self._shutdown):
                self._is_held = True
                try:
                    yield
                finally:
                    self._is_held = False
