"""What can be done with goals, and how far they have come."""

from collections.abc import Iterable, Mapping

from nightcrew.errors import NeedsPerson
from nightcrew.model.state import State
from nightcrew.model.task import CLOSED, Goal, GoalStatus, Status, TaskRef, last_number
from nightcrew.model.text import did_you_mean, folded, listed


def find(state: State, text: str | None) -> TaskRef:
    """By id, number or name. With no text, the current one."""
    if not text:
        if current := state.current_goal():
            return current
        raise NeedsPerson("There is no current goal. Name one, or make one with `nightcrew goal create`.")
    goals, word = dict(state.goals()), folded(text)
    by_id = [ref for ref in goals if word in (folded(ref.id), folded(str(ref))) or folded(ref.id) == f"goal-{word}"]
    found = by_id or [ref for ref, goal in goals.items() if folded(goal.name) == word]
    if len(found) > 1:
        raise NeedsPerson(f"Several goals go by {text}. Name one: {listed(map(str, found))}.")
    if not found:
        guess = did_you_mean(text, (ref.id for ref in goals))
        raise NeedsPerson(f"There is no goal {text}.{guess} `nightcrew goal list` shows them.")
    return found[0]


def add(state: State, component: str, goal: Goal) -> TaskRef:
    ref = TaskRef(component, f"goal-{last_number('goal', (ref.id for ref, _ in state.goals())) + 1}")
    state.of(component).goals[ref.id] = goal.but(id=ref.id)
    state.record(component, "goal_create", details={"goal": ref.id, "name": goal.name})
    return ref


def update(state: State, ref: TaskRef, **changes: object) -> None:
    state.of(ref.component).goals[ref.id] = state.goal(ref).but(**changes)


def switch(state: State, ref: TaskRef) -> None:
    if state.current_goal() != ref:
        for other, goal in list(state.goals()):
            if goal.current or other == ref:
                update(state, other, current=other == ref)
        state.record(ref.component, "goal_switch", details={"goal": ref.id})


def move(state: State, ref: TaskRef, status: GoalStatus, reason: str = "") -> None:
    goal = state.goal(ref)
    if goal.status != status:
        update(
            state, ref, status=status, reason=reason, current=goal.current and status not in ("completed", "archived")
        )
        state.record(ref.component, "goal_status", details={"goal": ref.id, "from": goal.status, "to": status})


def tasks_by_goal(state: State) -> dict[TaskRef, list[TaskRef]]:
    found: dict[TaskRef, list[TaskRef]] = {ref: [] for ref, _ in state.goals()}
    for ref, task in state.tasks() if found else ():
        if task.goal and (goal := state.goal_of(ref)):
            found[goal].append(ref)
    return found


def open_tasks(state: State, goal: TaskRef) -> list[TaskRef]:
    return [ref for ref in tasks_by_goal(state)[goal] if state[ref].status not in CLOSED]


def percent(state: State, refs: Iterable[TaskRef], steps: Mapping[TaskRef, int]) -> int:
    """The mean over tasks that are still wanted. `steps` holds how far each one's spec is ticked."""
    wanted = (ref for ref in refs if state[ref].status != Status.SKIPPED)
    shares = [100 if state[ref].status == Status.COMPLETED else steps.get(ref, 0) for ref in wanted]
    return sum(shares) // len(shares) if shares else 0
