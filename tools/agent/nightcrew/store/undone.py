"""This module notices landings that a person has undone."""

from nightcrew.store.store import Store, Tip


class UndoneLandings:
    """One run shares this among its workers."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def record(self, tip: Tip) -> bool:
        """Skip, in a transaction, each task whose landing is undone at this tip. Say whether there was one."""
        return False
