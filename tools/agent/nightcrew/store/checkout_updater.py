"""Bringing the person's checkout forward after a write, so that `cat` shows the truth."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from nightcrew.errors import NightcrewError
from nightcrew.store.store import Store, Tip
from nightcrew.store.user_checkout import UserCheckout

_SHORTEST_REST, _LONGEST_REST = 0.5, 5


class CheckoutUpdater:
    def __init__(self, store: Store, warn: Callable[[str], None]) -> None:
        self._store, self._repository, self._warn = store, store.repository, warn
        self._warned = False
        self._unfollowed: Tip | None = None
        self._due = 0.0

    def follow(self, tip: Tip) -> None:
        if not self._store.upstream.remote or self._repository.current_branch() != self._store.branch:
            return
        try:
            refusal = UserCheckout(self._repository).fast_forward(tip.code)
        except (NightcrewError, OSError) as error:
            refusal = str(error)
        if refusal and not self._warned and not self._repository.is_ancestor(tip.code, "HEAD"):
            self._warned = True
            self._warn(
                f"Your checkout stays where it is: {refusal}. `git pull --rebase --autostash` brings it forward."
            )

    @contextmanager
    def debounced(self) -> Iterator[None]:
        """Follow a burst of writes with one fast-forward. The caller keeps calling `follow_if_due`."""
        self._store.after_write = self._note
        try:
            yield
        finally:
            self._store.after_write, self._due = self.follow, 0
            self.follow_if_due()

    def follow_if_due(self) -> None:
        if self._unfollowed and time.monotonic() >= self._due:
            with self._store.turn():
                started, tip, self._unfollowed = time.monotonic(), self._unfollowed, None
                if tip:
                    self.follow(tip)
                    # So that a large checkout takes a twentieth of the time.
                    self._due = started + min(max(_SHORTEST_REST, 20 * (time.monotonic() - started)), _LONGEST_REST)

    def _note(self, tip: Tip) -> None:
        self._unfollowed = tip
        # In a burst it is left to the caller, so that the writer can go on.
        if time.monotonic() >= self._due + _SHORTEST_REST:
            self.follow_if_due()
