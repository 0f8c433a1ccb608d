"""The planner's answer, and how it merges into the task lists."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from typing import Annotated

from pydantic import Field

from nightcrew.model.backlog import Backlog, Item
from nightcrew.model.component import Components
from nightcrew.model.document import Command, Document
from nightcrew.model.graph import describe_cycle
from nightcrew.model.issue import Issue
from nightcrew.model.state import State
from nightcrew.model.task import CLOSED, BacklogItem, Priority, Status, Task, TaskRef, last_number
from nightcrew.model.text import folded, listed, one_line

DROPPED = "dropped by a plan"
_WORDING = {"title", "description", "priority", "acceptance_criteria", "verify", "may_change_tests"}

Sentence = Annotated[str, Field(pattern=r"\S")]


class PlannedTask(Document):
    id: str = ""
    """For a new task, a label such as "new-1" that others can depend on. An existing id rewords that task."""
    title: Annotated[Sentence, Field(max_length=300)]
    description: str = ""
    """What to build and where, for an agent that has not seen the backlog."""
    acceptance_criteria: Annotated[list[Sentence], Field(min_length=1)]
    priority: Priority = Priority.P2
    dependencies: list[str] = Field(default_factory=list)
    """Labels from this plan, ids of existing tasks, or COMPONENT/ID."""
    verify: Command = ""
    """A shell command, run in the component's folder, that fails now and passes when the task is done."""
    may_change_tests: list[str] = Field(default_factory=list)
    """Existing test files whose expectations this task changes on purpose."""
    backlog_item: str = ""
    """The label of the backlog item that this task comes from, such as "B2"."""
    issue: int = 0
    """The number of the issue that this task comes from."""
    component: str = ""
    """Only for a prerequisite in a shared component, or for an issue that belongs to another component."""


class Plan(Document):
    """.nightcrew/plan.json"""

    tasks: Annotated[list[PlannedTask], Field(max_length=1000)]
    drop: list[str] = Field(default_factory=list)
    """Ids of untouched tasks that are no longer wanted."""


class InvalidPlan(Exception):
    def __init__(self, errors: list[str]) -> None:
        super().__init__("\n".join(f"- {error}" for error in errors[:30]))


@dataclass
class Merged:
    added: list[TaskRef] = field(default_factory=list)
    reworded: list[TaskRef] = field(default_factory=list)
    dropped: list[TaskRef] = field(default_factory=list)
    skipped: list[tuple[str, str]] = field(default_factory=list)
    """Titles, each with the reason."""


class Merge:
    """One plan applied to one state. After `InvalidPlan` the state is half changed: throw it away."""

    def __init__(
        self,
        state: State,
        component: str,
        components: Components,
        backlog: Backlog,
        issues: Sequence[Issue],
        goal: TaskRef | None = None,
    ) -> None:
        self._goal = goal
        self._state, self._component, self._backlog = state, component, backlog
        self._names_of_all = components.names
        self._open_to = [component, *(each.name for each in components if each.shared and each.name != component)]
        if goal and state.goal(goal).whole_project:
            self._open_to = components.names
        self._issues = {issue.number: issue for issue in issues}
        self._planned_issues = state.tasks_by_issue()
        self._existing = {ref for ref, _ in state.tasks()}
        self._titles = {(ref.component, folded(task.title)): ref for ref, task in state.tasks()}
        # What each label and title of the plan stands for. Nothing, for a ticked item.
        self._names: dict[str, list[TaskRef]] = {}
        self._labels: dict[TaskRef, str] = {}
        self._errors: list[str] = []
        self._merged = Merged()

    def apply(self, plan: Plan) -> Merged:
        placed = [(planned, ref) for planned in plan.tasks if (ref := self._place(planned))]
        for planned, ref in placed:
            if "dependencies" in planned.model_fields_set:
                self._link(planned, ref)
        for text in plan.drop:
            self._drop(TaskRef.parse(text, self._component))
        self._check_graph()
        if self._errors:
            raise InvalidPlan(self._errors)
        return self._merged

    def _place(self, planned: PlannedTask) -> TaskRef | None:
        """Add or reword a task. Returns it if its dependencies are the plan's to set."""
        named = TaskRef.parse(planned.id, planned.component or self._component)
        issue = self._issue(planned)
        # An issue with no component's label goes where the planner says.
        open_to = self._names_of_all if issue and not issue.component(self._names_of_all) else self._open_to
        if named.component not in open_to:
            self._fault(planned, f"a task can go to {listed(open_to)}, but not to {named.component}.")
            return None
        if named in self._existing:
            return self._reword(planned, named)
        if planned.id and planned.id in self._names:
            self._fault(planned, f"the id {planned.id} is used twice. Give each task its own.")
        item, ref = None if issue or self._goal else self._source(planned), None
        number = issue.number if issue else planned.issue
        homes = (named.component, *(other.component for other in (item.elsewhere if item else ())))
        if twin := next(filter(None, (self._titles.get((home, folded(planned.title))) for home in homes)), None):
            meaning = [twin]
            self._skip(planned.title, f"{twin} has that title")
            if item and item.is_new and not self._state[twin].backlog_item:
                self._state.update(twin, backlog_item=self._memory(item, twin.component))
            if self._goal and not self._state[twin].goal:
                self._state.update(twin, goal=self._goal.seen_from(twin.component))
            if issue and not self._state[twin].issue:
                self._state.update(twin, issue=number)
        elif number in self._planned_issues:
            meaning = self._planned_issues[number]
            self._skip(planned.title, f"its issue is already planned as {listed(map(str, meaning))}")
        elif item and not item.is_new:
            meaning = item.tasks
            why = "ticked" if item.ticked else f"already planned as {listed(map(str, item.tasks))}"
            self._skip(planned.title, f"its backlog item is {why}")
        else:
            ref = self._add(planned, named, item, number)
            meaning = [ref]
        for name in (planned.id, str(named), folded(planned.title)):
            self._names[name] = meaning
        return ref

    def _issue(self, planned: PlannedTask) -> Issue | None:
        """The issue that a task names, by its number or else by its title."""
        if planned.issue and planned.issue not in {*self._issues, *self._planned_issues}:
            self._fault(planned, f"there is no issue {planned.issue} to plan. Use a listed number, or none.")
        if planned.issue or planned.backlog_item:
            return self._issues.get(planned.issue)
        mentioned = re.findall(r"#(\d+)\b", f"{planned.title} {planned.description}")
        named = (
            i for i in self._issues.values() if str(i.number) in mentioned or folded(i.title) == folded(planned.title)
        )
        return next(named, None)

    def _source(self, planned: PlannedTask) -> Item | None:
        if not planned.backlog_item:
            return self._backlog.cited(planned.title) or self._backlog.likeliest(planned.title)
        item = self._backlog.cited(planned.backlog_item)
        if item is None:
            self._fault(planned, f"there is no backlog item {planned.backlog_item}. Use a listed label, or none.")
        return item

    def _memory(self, item: Item, component: str) -> BacklogItem:
        planned_for = self._component if component != self._component else ""
        return BacklogItem(text=item.text, section=item.section, planned_for=planned_for)

    def _add(self, planned: PlannedTask, named: TaskRef, item: Item | None, issue: int) -> TaskRef:
        task = Task(
            **planned.model_dump(include=_WORDING),
            id=named.id if last_number(named.component, [named.id]) and named not in self._state else "",
            backlog_item=self._memory(item, named.component) if item else None,
            issue=issue,
            goal=self._goal.seen_from(named.component) if self._goal else "",
        )
        ref = self._state.add(named.component, task)
        self._titles[ref.component, folded(task.title)] = ref
        self._labels[ref] = planned.id or f'"{one_line(planned.title, 60)}"'
        self._merged.added.append(ref)
        return ref

    def _may_edit(self, ref: TaskRef) -> bool:
        task = self._state[ref]
        if ref.component != self._component:
            self._skip(task.title, f"{ref} belongs to another component")
        elif not task.untouched:
            self._skip(task.title, f"{ref} is {task.status}, and a plan changes only untouched tasks")
        return ref.component == self._component and task.untouched

    def _reword(self, planned: PlannedTask, ref: TaskRef) -> TaskRef | None:
        self._names[folded(planned.title)] = [ref]
        if not self._may_edit(ref):
            return None
        self._edit(ref, **planned.model_dump(include=_WORDING & planned.model_fields_set))
        self._titles[ref.component, folded(planned.title)] = ref
        return ref

    def _edit(self, ref: TaskRef, **changes: object) -> None:
        before = self._state[ref]
        self._state.update(ref, **changes)
        if ref in self._existing and self._state[ref] != before and ref not in self._merged.reworded:
            self._merged.reworded.append(ref)
            self._state.record(ref.component, "task_edit", task=ref.id)

    def _link(self, planned: PlannedTask, ref: TaskRef) -> None:
        found: list[TaskRef] = []
        for text in planned.dependencies:
            meaning = self._meaning(text.strip(), ref.component)
            if meaning is None:
                self._fault(planned, f"the dependency {text} is unknown: no task or label has that name.")
            found += meaning or []
        self._edit(ref, dependencies=[other.seen_from(ref.component) for other in dict.fromkeys(found)])

    def _meaning(self, text: str, component: str) -> list[TaskRef] | None:
        if text and text in self._names:
            return self._names[text]
        for home in dict.fromkeys((component, self._component, *self._state.components)):
            ref = TaskRef.parse(text, home)
            if str(ref) in self._names and ref.id:
                return self._names[str(ref)]
            if ref in self._state:
                return [ref]
            if twin := self._titles.get((home, folded(text))):
                return [twin]
        return self._names.get(folded(text)) if text else []

    def _drop(self, ref: TaskRef) -> None:
        if ref not in self._existing:
            self._errors.append(f"drop: there is no task {ref}.")
        elif self._may_edit(ref):
            self._state.move(ref, Status.SKIPPED, reason=DROPPED)
            self._merged.dropped.append(ref)

    def _check_graph(self) -> None:
        graph = {ref: self._state.prerequisites(ref) for ref, _ in self._state.tasks()}
        for ref, prerequisites in graph.items():
            for dropped in set(self._merged.dropped).intersection(prerequisites):
                if self._state[ref].status not in CLOSED:
                    self._errors.append(f"drop: {self._label(ref)} depends on {dropped}. Keep it, or reword that.")
        try:
            TopologicalSorter(graph).prepare()
        except CycleError as error:
            self._errors.append(describe_cycle([self._label(ref) for ref in reversed(error.args[1])]))

    def _label(self, ref: TaskRef) -> str:
        return self._labels.get(ref, str(ref))

    def _skip(self, title: str, why: str) -> None:
        self._merged.skipped.append((title, why))

    def _fault(self, planned: PlannedTask, message: str) -> None:
        self._errors.append(f'task "{one_line(planned.title, 60)}": {message}')
