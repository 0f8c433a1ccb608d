"""The tests of one run, whichever runner reported them."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

from nightcrew.model.text import one_line

Outcome = Literal["passed", "failed", "skipped"]

_FILE_NAME = re.compile(r"\S+\.[cm]?[jt]sx?")


class Case(NamedTuple):
    group: str
    """Its file, class or package."""
    name: str
    outcome: Outcome

    @property
    def bare_name(self) -> str:
        """Without file, class, suite or parameters, which shift innocently."""
        name = re.sub(r"\[.*\]$", "", self.name)
        if re.match(r"(Test|Example|Fuzz)\w*/", name):
            return name.partition("/")[0]
        return re.split(r" > |::", name)[-1].strip()

    @property
    def is_whole_file(self) -> bool:
        """A file that failed to load stands in for all its tests."""
        return self.name in (self.group, f"loading {self.group}") or bool(_FILE_NAME.fullmatch(self.name))


class Unreadable(ValueError):
    """The message completes "the report ..."."""


@dataclass(frozen=True)
class Report:
    cases: dict[str, Case]
    """By an id that is the same from run to run, and from checkout to checkout."""
    flaw: str = ""
    """Why it cannot be taken for the whole truth. It completes "the report ..."."""
    transcript: str = ""
    """What the runner would have printed, where its report takes the place of that."""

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
