"""Components whose base is red in a way that no work can be judged against."""

from nightcrew.flows.project import Project
from nightcrew.judge.verdict import Stalled
from nightcrew.model.state import State
from nightcrew.model.task import TaskRef


class Stalls:
    """One run's. The next finds a stall again for free, since it takes unjudged work first."""

    def __init__(self, project: Project) -> None:
        self._repository, self._components = project.repository, project.components
        self._found: dict[TaskRef, Stalled] = {}

    def add(self, ref: TaskRef, stalled: Stalled) -> None:
        self._found[ref] = stalled

    def obstacles(self, state: State, tip: str) -> dict[TaskRef, str]:
        """The tasks that are not worth taking at `tip`, and why."""
        blocked: dict[TaskRef, str] = {}
        for culprit, stalled in self._found.copy().items():
            red = stalled.base.component
            beneath = self._repository.changes(stalled.work.base, tip)
            if any(self._components.bears_on(change.path, [red]) for change in beneath):
                continue
            judged_by_it = {each.name for each in self._components.with_dependencies([red])}
            tasks = [ref for ref, task in state.tasks() if ref.component in judged_by_it and not task.repair]
            blocked |= dict.fromkeys([culprit, *tasks], f"waits until {stalled.base.gate} of {red} is mended")
        return blocked
