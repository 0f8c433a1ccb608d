"""This module brings the person's checkout forward after a write, so that `cat` shows the truth."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from nightcrew.errors import NightcrewError
from nightcrew.store.user_checkout import UserCheckout
from nightcrew.store.write_lock import WriteLock
from nightcrew.system.git.repository import Repository

_SHORTEST_REST_SECONDS = 2
_LONGEST_REST_SECONDS = 5
# A large checkout then takes a twentieth of the time.
_REST_FACTOR = 20


class CheckoutUpdater:
    """This fast-forwards the checkout to what was pushed. The write lock guards its fields."""

    def __init__(
        self, repository: Repository, branch: str | None, write_lock: WriteLock, warn: Callable[[str], None]
    ) -> None:
        """Follow `branch`. That is None with no remote, where a write moves the checked-out branch by itself."""
        self._repository = repository
        self._branch = branch
        self._write_lock = write_lock
        self._warn = warn
        self._has_warned = False
        self._is_debounced = False
        self._wanted: str | None = None
        self._rests_until = 0.0

    def follow(self, commit: str) -> None:
        """Bring the checkout to this commit: now, or later while `debounced`."""
        with self._write_lock.held():
            self._wanted = commit
            if not self._is_debounced:
                self._update()

    @contextmanager
    def debounced(self) -> Iterator[None]:
        """Follow a burst of writes with one fast-forward: at the end, or when `update_if_due` is called."""
        self._is_debounced = True
        try:
            yield
        finally:
            self._is_debounced = False
            with self._write_lock.held():
                self._update()

    def update_if_due(self) -> None:
        """Catch up with the writes so far, unless that was done a moment ago."""
        if self._wanted is None or time.monotonic() < self._rests_until:
            return
        with self._write_lock.held():
            started = time.monotonic()
            self._update()
            rest = _REST_FACTOR * (time.monotonic() - started)
            self._rests_until = started + min(max(rest, _SHORTEST_REST_SECONDS), _LONGEST_REST_SECONDS)

    def _update(self) -> None:
        commit = self._wanted
        self._wanted = None
        if commit is None or self._branch is None or self._repository.current_branch() != self._branch:
            return
        try:
            refusal = UserCheckout(self._repository).fast_forward(commit)
        except (NightcrewError, OSError) as error:
            refusal = str(error)
        if refusal and not self._has_warned and not self._repository.is_ancestor(commit, "HEAD"):
            self._has_warned = True
            advice = "`git pull --rebase --autostash` brings it forward."
            self._warn(f"Your checkout stays where it is: {refusal}. {advice}")
