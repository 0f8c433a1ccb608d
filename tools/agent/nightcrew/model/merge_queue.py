"""The order in which one run's work lands. Each candidate is judged on top of the related ones ahead of it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

T = TypeVar("T")


@dataclass(eq=False)
class Candidate(Generic[T]):
    content: T
    beneath: "list[Candidate[T]]"
    """All that it is stacked on, lowest first."""
    fate: Literal["queued", "landed", "withdrawn"] = "queued"

    @property
    def is_void(self) -> bool:
        """Something beneath it will not land, so its verdict says nothing, whether it passed or failed."""
        return any(each.fate == "withdrawn" for each in self.beneath)

    @property
    def ahead(self) -> "list[Candidate[T]]":
        """Once there is none, its verdict stands."""
        return [each for each in self.beneath if each.fate != "landed"]


class MergeQueue(Generic[T]):
    def __init__(self) -> None:
        self._queued: list[Candidate[T]] = []

    def stack(self, is_related: Callable[[T], bool]) -> list[Candidate[T]]:
        """What a newcomer goes on top of."""
        sound = [each for each in self._queued if not each.is_void]
        needed = {lower for each in sound if is_related(each.content) for lower in (each, *each.beneath)}
        return [each for each in sound if each in needed]

    def join(self, content: T, beneath: list[Candidate[T]]) -> Candidate[T]:
        self._queued.append(candidate := Candidate(content, beneath))
        return candidate

    def land(self, candidate: Candidate[T]) -> None:
        assert not candidate.ahead
        self._queued.remove(candidate)
        candidate.fate, candidate.beneath = "landed", []

    def withdraw(self, candidate: Candidate[T]) -> None:
        if candidate.fate == "queued":
            self._queued.remove(candidate)
            candidate.fate = "withdrawn"
