"""Evidence is what nightcrew itself saw before it completed a task, with a grade for how much that shows."""

from collections.abc import Iterable
from typing import Literal

from pydantic import Field

from nightcrew.model.document import Document
from nightcrew.model.text import listed, span

Grade = Literal["proven", "checked", "approved"]
GateOutcome = Literal["passed", "passed_on_rerun", "excused", "no_tests"]

MEANINGS: dict[Grade, str] = {
    "proven": "a check of the task's own goal fails on the old code and passes on the new",
    "checked": "the gates pass, but nothing shows that the task's own goal was reached",
    "approved": "a person accepted it",
}
_ENDINGS: dict[GateOutcome, str] = {
    "passed": "passed",
    "passed_on_rerun": "passed on its rerun",
    "excused": "failed only as the base does",
    "no_tests": "found no tests",
}
_MOST_NAMES = 100
_NAMES_IN_A_CAVEAT = 5


class GateResult(Document):
    """This says how one gate ended on the work that was accepted."""

    component: str
    gate: str
    command: str
    seconds: float
    outcome: GateOutcome = "passed"

    def __str__(self) -> str:
        return f"{self.gate} of {self.component} {_ENDINGS[self.outcome]} in {span(self.seconds)}"


class Evidence(Document):
    """This is what nightcrew itself saw before it completed a task. A long list of names ends in "and N more"."""

    grade: Grade = "checked"
    commit: str
    """This commit landed."""
    checked_commit: str
    """The gates ran on this commit. It differs from `commit` by state and unrelated components at most."""
    gates: list[GateResult]
    proof: list[str] = Field(default_factory=list)
    """These checks fail on the old code and pass on the new."""
    tests_run: int | None = None
    """This is null where no test runner gave a number."""
    tests_added: list[str] = Field(default_factory=list)
    """These are the ids of the new tests, or their files where there is no per-test report."""
    excused: list[str] = Field(default_factory=list)
    """These fail on the base too."""
    flaky: list[str] = Field(default_factory=list)
    """These failed once, and passed on the rerun."""
    approved_by: str = ""
    reviewed_by: str = ""
    """This agent found each acceptance criterion met."""

    @property
    def caveats(self) -> list[str]:
        """The caveats are a line on the excused failures and one on the flaky ones, where there are any."""
        named = {"excused": self.excused, "flaky": self.flaky}
        return [f"{word}: {listed(names, _NAMES_IN_A_CAVEAT)}" for word, names in named.items() if names]

    @property
    def facts(self) -> dict[str, list[str]]:
        """These lines show the evidence to a person. They are listed by heading, and no heading is empty."""
        facts = {
            "Proof": self.proof,
            "Tests run": [] if self.tests_run is None else [f"{self.tests_run:,}"],
            "Tests added": self.tests_added,
            "Excused": self.excused,
            "Flaky": self.flaky,
            "Reviewed by": [self.reviewed_by] if self.reviewed_by else [],
            "Approved by": [self.approved_by] if self.approved_by else [],
        }
        return {heading: lines for heading, lines in facts.items() if lines}


def capped(names: Iterable[str]) -> list[str]:
    """Return the names without repeats, cut to few enough that they can stay in the task list for good."""
    names = list(dict.fromkeys(names))
    if len(names) <= _MOST_NAMES:
        return names
    return [*names[:_MOST_NAMES], f"and {len(names) - _MOST_NAMES:,} more"]
