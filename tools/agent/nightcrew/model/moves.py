"""The changes of status that a person may make by hand."""

from nightcrew.errors import NeedsPerson
from nightcrew.model.claim import free
from nightcrew.model.state import State
from nightcrew.model.task import Status, TaskRef

BY_HAND: dict[Status, tuple[Status, ...]] = {
    Status.PENDING: (Status.IN_PROGRESS, Status.SKIPPED),
    Status.IN_PROGRESS: (Status.BLOCKED, Status.PENDING_TEST),
    Status.BLOCKED: (Status.IN_PROGRESS,),
    Status.PENDING_TEST: (Status.COMPLETED, Status.TEST_FAILED),
    Status.TEST_FAILED: (Status.IN_PROGRESS,),
}
MEANINGS = {
    Status.PENDING: "waits for a run",
    Status.IN_PROGRESS: "a worker or a person has it",
    Status.BLOCKED: "waits for an answer",
    Status.PENDING_TEST: "written, not yet checked",
    Status.TEST_FAILED: "checked, to be reworked",
    Status.NEEDS_REVIEW: "held: see `task review`",
    Status.COMPLETED: "done",
    Status.FAILED: "out of attempts: see `task retry`",
    Status.SKIPPED: "dropped: see `task retry`",
}


def move_by_hand(state: State, ref: TaskRef, status: Status, reason: str) -> None:
    task = state[ref]
    if status == task.status:
        return
    if status not in (legal := BY_HAND.get(task.status, ())):
        otherwise = f" Instead, {task.next_step(ref)}." if not legal and task.next_step(ref) else ""
        moves = f"The legal moves are to: {', '.join(legal)}." if legal else "There is no legal move by hand."
        raise NeedsPerson(f"{ref} is {task.status}, and cannot be set to {status}. {moves}{otherwise}")
    if state.claim(ref):
        free(state, ref)
    changes: dict[Status, dict[str, object]] = {
        Status.IN_PROGRESS: {"attempts": 0},
        # It is the person's work that waits, and no run may land an agent's in its place.
        Status.PENDING_TEST: {"kept_branch": ""},
        Status.COMPLETED: {"completed_by": state.operator, "evidence": None, "feedback": "", "kept_branch": ""},
    }
    state.move(ref, status, reason=reason, awaits_judge=False, **changes.get(status, {}))
    state.of(ref.component).new_events[-1].details["by_hand"] = True
