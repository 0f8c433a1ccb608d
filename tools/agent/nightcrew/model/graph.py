"""Dependencies between tasks."""

from graphlib import CycleError, TopologicalSorter
from operator import attrgetter
from typing import NamedTuple

from nightcrew.model.state import State
from nightcrew.model.task import TaskRef


class Flaw(NamedTuple):
    component: str
    message: str


def flaws(state: State) -> list[Flaw]:
    """Unknown dependencies, and a cycle if there is one."""
    graph = {ref: state.prerequisites(ref) for ref, _ in state.tasks(attrgetter("dependencies"))}
    found = [
        Flaw(
            ref.component,
            f"task {ref.id} depends on {other.seen_from(ref.component)}, which does not exist. "
            "Correct or remove that dependency; a task of another component is written COMPONENT/ID.",
        )
        for ref, prerequisites in graph.items()
        for other in prerequisites
        if other not in state
    ]
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        cycle: list[TaskRef] = error.args[1][::-1]
        names = [ref.seen_from(cycle[0].component) for ref in cycle]
        found.append(Flaw(cycle[0].component, describe_cycle(names)))
    return found


def break_cycles(needs: dict[TaskRef, list[TaskRef]]) -> list[tuple[TaskRef, TaskRef]]:
    """Take out, and return, each dependency that leads back to a task that waits for it."""
    dropped, on_path = [], dict[TaskRef, bool]()
    for start in reversed(needs):
        path = [] if start in on_path else [(start, iter(needs[start]))]
        on_path.setdefault(start, True)
        while path:
            ref, rest = path[-1]
            if (other := next(rest, None)) is None:
                on_path[path.pop()[0]] = False
            elif on_path.get(other):
                dropped.append((ref, other))
            elif other in needs and other not in on_path:
                on_path[other] = True
                path.append((other, iter(needs[other])))
    for ref, other in dropped:
        needs[ref].remove(other)
    return dropped


def describe_cycle(names: list[str]) -> str:
    shown = names if len(names) <= 12 else [*names[:10], "…", names[-1]]
    return f"the dependencies form a cycle: {' -> '.join(shown)}. Remove one of them."
