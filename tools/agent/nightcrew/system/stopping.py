"""Work is told to stop in two ways: a signal shuts the command down, and a cancellation ends one piece of work."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

# A cancelled CI job is killed after 7.5 seconds.
_GRACE_SECONDS = 5.5
_POLL_SECONDS = 0.05


class Shutdown:
    """This knows whether a stop signal has arrived, and whether the few seconds to put work away are over.

    Each opened project has its own. Only the signal handler writes to it.
    """

    def __init__(self) -> None:
        self.signal_number = 0
        self._deadline = math.inf

    @property
    def has_begun(self) -> bool:
        """This is true once a stop signal has arrived."""
        return self.signal_number != 0

    @property
    def is_overdue(self) -> bool:
        """This is true once no wait for a remote or a lock may go on."""
        return time.monotonic() >= self._deadline

    @contextmanager
    def listening(self) -> Iterator[None]:
        """Have a stop signal only be noted, so that it never ends the command half-way through a write."""
        numbers = [signal.SIGINT, signal.SIGTERM]
        # Under nohup a hang-up stays ignored.
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
            numbers.append(signal.SIGHUP)
        earlier_handlers = {number: signal.signal(number, self._on_signal) for number in numbers}
        try:
            yield
        finally:
            for number, handler in earlier_handlers.items():
                signal.signal(number, handler)

    def sleep(self, seconds: float) -> None:
        """Sleep, but only for a moment once the shutdown has begun."""
        until = time.monotonic() + seconds
        while time.monotonic() < until:
            time.sleep(min(seconds, _POLL_SECONDS))
            if self.has_begun:
                return

    def _on_signal(self, number: int, _frame: object) -> None:
        self._deadline = min(self._deadline, time.monotonic() + _GRACE_SECONDS)
        self.signal_number = number


class Cancellation:
    """This is the one signal that a loop looks at to learn that its work must end.

    Any thread may cancel it, and looking costs nothing. Cancellations nest: a run's holds for each of its tasks,
    and a task's for each time that it is judged.
    """

    def __init__(self, parent: "Cancellation | None" = None) -> None:
        self._parent = parent
        self._lock = threading.Lock()
        self._reason: BaseException | None = None
        self._is_urgent = True

    def cancel(self, reason: BaseException, *, urgent: bool = True) -> None:
        """Have the next check raise `reason`. The first reason stands."""
        with self._lock:
            if self._reason is None:
                self._reason = reason
                self._is_urgent = urgent

    def check(self, *, urgent_only: bool = False) -> None:
        """Raise the reason for the cancellation, if there is one. Work that is best finished asks `urgent_only`."""
        if self._parent:
            self._parent.check(urgent_only=urgent_only)
        with self._lock:
            if self._reason and (self._is_urgent or not urgent_only):
                raise self._reason

    def sleep(self, seconds: float) -> None:
        """Sleep, and raise as soon as the work is cancelled."""
        until = time.monotonic() + seconds
        self.check()
        while time.monotonic() < until:
            time.sleep(min(seconds, _POLL_SECONDS))
            self.check()
