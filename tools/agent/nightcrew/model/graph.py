"""Dependencies between tasks."""

from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from nightcrew.model.state import State
from nightcrew.model.task import TaskRef


class Flaw(NamedTuple):
    component: str
    message: str


def flaws(state: State) -> list[Flaw]:
    """Unknown dependencies, and a cycle if there is one."""
    graph = {ref: state.prerequisites(ref) for ref, _ in state.tasks()}
    found = [
        Flaw(
            ref.component,
            f"task {ref.id} depends on {other.seen_from(ref.component)}, which does not exist. "
            "Correct or remove that dependency; a task of another component is written COMPONENT/ID.",
        )
        for ref, prerequisites in graph.items()
        for other in prerequisites
        if other not in graph
    ]
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        cycle: list[TaskRef] = error.args[1][::-1]
        names = [ref.seen_from(cycle[0].component) for ref in cycle]
        found.append(Flaw(cycle[0].component, describe_cycle(names)))
    return found


def describe_cycle(names: list[str]) -> str:
    shown = names if len(names) <= 12 else [*names[:10], "…", names[-1]]
    return f"the dependencies form a cycle: {' -> '.join(shown)}. Remove one of them."
