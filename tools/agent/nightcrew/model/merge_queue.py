"""This is the order in which one run's work lands. Each candidate is judged on top of the related ones ahead of it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

T = TypeVar("T")


@dataclass(eq=False)
class Candidate(Generic[T]):
    """A candidate is one task's work, while it is judged and waits to land."""

    content: T
    beneath: "list[Candidate[T]]"
    """It is stacked on all of these, lowest first."""
    fate: Literal["queued", "landed", "withdrawn"] = "queued"

    @property
    def is_void(self) -> bool:
        """This is true if something beneath it will not land. Its verdict then says nothing, pass or fail."""
        return any(lower.fate == "withdrawn" for lower in self.beneath)

    @property
    def ahead(self) -> "list[Candidate[T]]":
        """These are the candidates beneath it that have not landed. Once there is none, its verdict stands."""
        return [lower for lower in self.beneath if lower.fate != "landed"]


class LandingOrder(Generic[T]):
    """This keeps the candidates in the order in which they joined."""

    def __init__(self) -> None:
        self._queued: list[Candidate[T]] = []

    def stack(self, is_related: Callable[[T], bool]) -> list[Candidate[T]]:
        """Return what a newcomer goes on top of: the related candidates, and all that is beneath those."""
        sound = [candidate for candidate in self._queued if not candidate.is_void]
        needed = set()
        for candidate in sound:
            if is_related(candidate.content):
                needed.update([candidate, *candidate.beneath])
        return [candidate for candidate in sound if candidate in needed]

    def join(self, content: T, beneath: list[Candidate[T]]) -> Candidate[T]:
        """Add a candidate on top of those that `stack` returned."""
        candidate = Candidate(content, beneath)
        self._queued.append(candidate)
        return candidate

    def land(self, candidate: Candidate[T]) -> None:
        """Note that a candidate has landed."""
        assert not candidate.ahead
        self._queued.remove(candidate)
        candidate.fate = "landed"
        candidate.beneath = []

    def withdraw(self, candidate: Candidate[T]) -> None:
        """Take a candidate out, unless it has landed. That makes those above it void."""
        if candidate.fate == "queued":
            self._queued.remove(candidate)
            candidate.fate = "withdrawn"
