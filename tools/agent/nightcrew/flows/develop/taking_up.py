"""A task that has just been claimed may have work from earlier runs. This module takes that up."""

from collections.abc import Callable
from dataclasses import dataclass

from nightcrew.flows.develop.choosing import Assignment
from nightcrew.flows.develop.keeping import Keeper
from nightcrew.flows.develop.rebasing import rebase
from nightcrew.judge.verdict import Rejected
from nightcrew.model.text import paragraphs
from nightcrew.model.work import Work
from nightcrew.store.store import Store


@dataclass(frozen=True)
class TakenUp:
    """This is the work that a task goes on from."""

    work: Work
    feedback: str
    """Its agent is told this."""


def take_up(assignment: Assignment, store: Store, keeper: Keeper, warn: Callable[[str], None]) -> TakenUp:
    """Return the work to go on from, on the tip if an agent is to carry on. Work that is not taken up is kept."""
    earlier = assignment.earlier
    feedback = assignment.task.feedback
    if earlier.unused:
        branch = keeper.keep(assignment.ref, assignment.task, earlier.unused)
        if branch:
            warn(f"Earlier work on {assignment.ref} is not taken up. It is kept on {branch}.")
    if earlier.begun is None:
        return TakenUp(earlier.finished or Work.empty(assignment.base), feedback)
    rebased = rebase(store, earlier.begun, assignment.base)
    if isinstance(rebased, Rejected):
        return TakenUp(rebased.work, paragraphs(feedback, rebased.detail))
    return TakenUp(rebased, feedback)
