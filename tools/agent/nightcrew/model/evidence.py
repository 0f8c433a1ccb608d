"""What nightcrew itself saw before it completed a task, and how much that shows."""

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


class GateResult(Document):
    component: str
    gate: str
    command: str
    seconds: float
    outcome: GateOutcome = "passed"

    def __str__(self) -> str:
        return f"{self.gate} of {self.component} {_ENDINGS[self.outcome]} in {span(self.seconds)}"


class Evidence(Document):
    """What nightcrew itself saw before it completed a task. A long list of names ends in "and N more"."""

    grade: Grade = "checked"
    commit: str
    """The commit that landed."""
    checked_commit: str
    """The commit that the gates ran on. It differs by state and unrelated components at most."""
    gates: list[GateResult]
    proof: list[str] = Field(default_factory=list)
    """What fails on the old code and passes on the new."""
    tests_run: int | None = None
    """Null where no runner said."""
    tests_added: list[str] = Field(default_factory=list)
    """Ids, or files where there is no per-test report."""
    excused: list[str] = Field(default_factory=list)
    """Failures that the base has too."""
    flaky: list[str] = Field(default_factory=list)
    """What failed once, and passed on the rerun."""
    approved_by: str = ""
    reviewed_by: str = ""
    """The agent that found each acceptance criterion met."""

    @property
    def caveats(self) -> list[str]:
        named = {"excused": self.excused, "flaky": self.flaky}
        return [f"{word}: {listed(names, 5)}" for word, names in named.items() if names]

    @property
    def facts(self) -> dict[str, list[str]]:
        """For people, by heading."""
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
    """Few enough to stay in the task list for good."""
    names = list(dict.fromkeys(names))
    return names if len(names) <= _MOST_NAMES else [*names[:_MOST_NAMES], f"and {len(names) - _MOST_NAMES:,} more"]
