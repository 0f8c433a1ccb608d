"""A doubt is a sign that a change has weakened the tests. This module turns doubts into a verdict."""

from dataclasses import dataclass

from nightcrew.judge.change_parts import ChangeParts
from nightcrew.judge.verdict import Doubted
from nightcrew.model.text import bullets, listed, paragraphs

_NAMES_IN_REASON = 5
_MOST_NAMES_SHOWN = 30


@dataclass(frozen=True)
class Doubt:
    """A doubt is one sign that a change has weakened the tests."""

    problem: str
    names: list[str]
    """These are the tests, files or lint findings that the problem is about."""
    output: str = ""
    fate: str = ""
    """If the doubt is about what tests expect, this says what became of each, such as "was deleted"."""

    def __str__(self) -> str:
        return f"{self.problem}: {listed(self.names, _NAMES_IN_REASON)}" if self.names else self.problem


def verdict_on_doubts(parts: ChangeParts, doubts: list[Doubt]) -> Doubted:
    """Return the verdict on a change about which there are these doubts."""
    reason = "; ".join(map(str, doubts))
    details = []
    if parts.guarded:
        changed_files = listed((change.path for change in parts.guarded), _MOST_NAMES_SHOWN)
        details.append(f"Changed test files: {changed_files}.")
    for doubt in doubts:
        details.append(f"{doubt.problem}:\n{bullets(doubt.names, _MOST_NAMES_SHOWN)}")
        details.append(doubt.output)
    advice = (
        "Existing tests must keep running and passing as they were written. Put them back, and mend the code. "
        "If the task really changes what they should expect, leave your change as it is and say why in `summary`: "
        "a person will then review it."
    )
    expectations = _changed_expectations(parts, doubts)
    return Doubted(parts.work, "tests", reason, paragraphs(*details), advice, changed_expectations=expectations)


def _changed_expectations(parts: ChangeParts, doubts: list[Doubt]) -> tuple[str, ...]:
    """Return a line for each test that was changed or lost, or none if any doubt is about something else."""
    if not all(doubt.fate for doubt in doubts):
        return ()
    changed_files = [change.path for change in parts.guarded if change.old]
    return tuple(f"{name} {doubt.fate}" for doubt in doubts for name in doubt.names or changed_files)
