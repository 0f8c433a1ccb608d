"""A report lists the tests of one gate run in one form, whichever runner wrote it."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

from nightcrew.model.text import one_line

Outcome = Literal["passed", "failed", "skipped"]

_LONGEST_NAME = 1000
# A JavaScript runner reports a file that does not load as a test with the file's name.
_JS_FILE_NAME = re.compile(r"\S+\.[cm]?[jt]sx?")
# pytest puts a test's parameters at the end: test_add[1-2]
_PARAMETERS = re.compile(r"\[.*\]$")
# Go puts a subtest after a slash: TestAdd/negative
_GO_SUBTEST = re.compile(r"(Test|Example|Fuzz)\w*/")
# Other runners put suites and modules first: "deck > shuffles", deck::shuffles
_SUITE_SEPARATOR = re.compile(r" > |::")


class Case(NamedTuple):
    """A case is one test, and how it ended."""

    group: str
    """The group is the test's file, class or package."""
    name: str
    outcome: Outcome
    message: str = ""
    """This is why a failed test failed: the exception's type and text first, and then its detail.

    In a report that was read from a file, it is short, plain and masked. It is empty where the runner does not say.
    """

    @property
    def bare_name(self) -> str:
        """The bare name has no file, class, suite or parameters, since those shift innocently."""
        name = _PARAMETERS.sub("", self.name)
        if _GO_SUBTEST.match(name):
            return name.partition("/")[0]
        return _SUITE_SEPARATOR.split(name)[-1].strip()

    @property
    def is_whole_file(self) -> bool:
        """This is true of a file that failed to load, which stands in for all its tests."""
        return self.name in (self.group, f"loading {self.group}") or bool(_JS_FILE_NAME.fullmatch(self.name))


class Unreadable(ValueError):
    """A file that a gate wrote cannot be read. The message completes the sentence "The report ..."."""


@dataclass(frozen=True)
class Report:
    """A report holds the tests that a runner listed, and says whether that list can be trusted."""

    cases: dict[str, Case]
    """The cases are keyed by an id that is the same from run to run, and from checkout to checkout."""
    flaw: str = ""
    """A flaw says why the report is not the whole truth. It completes the sentence "The report ..."."""
    transcript: str = ""
    """The transcript is what the runner would have printed, where its report takes the place of that."""
    original: "Report | None" = None
    """This is the report as the runner wrote it, if the random values in its names have been replaced since."""

    @property
    def as_written(self) -> "Report":
        """This is the report with the names that the runner gave."""
        return self.original or self

    @classmethod
    def of(cls, cases: Iterable[Case], folder: str, flaw: str = "") -> Self:
        """Make a report in which each case has an id of its own. `folder` is where the runner ran."""
        times_seen = Counter[str]()
        by_id = {}
        for case in cases:
            group = _portable(case.group, folder)
            name = _portable(case.name, folder)
            test_id = f"{group}::{name}" if group and group != name else name
            times_seen[test_id] += 1
            if times_seen[test_id] > 1:
                test_id += f" #{times_seen[test_id]}"
            by_id[test_id] = case._replace(group=group, name=name)
        return cls(by_id, flaw)

    def ids(self, outcome: Outcome) -> list[str]:
        """Return the ids of the cases with this outcome."""
        return [test_id for test_id, case in self.cases.items() if case.outcome == outcome]

    @property
    def figures(self) -> dict[str, int]:
        """The figures say how many cases passed, failed and were skipped."""
        counts = {"passed": 0, "failed": 0, "skipped": 0}
        for case in self.cases.values():
            counts[case.outcome] += 1
        return counts


def _portable(name: str, folder: str) -> str:
    """Return a name as one line, and without the checkout's folder, which some runners put in their names."""
    return one_line(name.replace(f"{folder}/", ""), _LONGEST_NAME)
