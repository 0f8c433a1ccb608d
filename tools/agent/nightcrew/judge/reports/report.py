"""The tests of one run, whichever runner reported them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

from nightcrew.model.text import one_line

Outcome = Literal["passed", "failed", "skipped"]


class Case(NamedTuple):
    group: str
    """Its file, class or package."""
    name: str
    outcome: Outcome


class Unreadable(ValueError):
    """The message completes "the report ..."."""


@dataclass(frozen=True)
class Report:
    cases: dict[str, Case]
    """By an id that is the same from run to run, and from checkout to checkout."""
    flaw: str = ""
    """Why it cannot be taken for the whole truth. It completes "the report ..."."""

    @classmethod
    def of(cls, cases: Iterable[Case], folder: str, flaw: str = "") -> Self:
        """`folder` is where the runner ran. Some runners put it in their names."""
        seen, by_id = Counter[str](), {}
        for case in cases:
            group, name = (one_line(part.replace(f"{folder}/", ""), 1000) for part in (case.group, case.name))
            key = f"{group}::{name}" if group and group != name else name
            seen[key] += 1
            by_id[key if seen[key] == 1 else f"{key} #{seen[key]}"] = case._replace(group=group, name=name)
        return cls(by_id, flaw)

    def ids(self, outcome: Outcome) -> list[str]:
        return [key for key, case in self.cases.items() if case.outcome == outcome]

    @property
    def figures(self) -> dict[str, int]:
        return {"passed": 0, "failed": 0, "skipped": 0} | Counter(str(case.outcome) for case in self.cases.values())
