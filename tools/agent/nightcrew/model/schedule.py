"""Which task comes next."""

import heapq
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import count

from nightcrew.errors import Paused
from nightcrew.model import pause
from nightcrew.model.lease import Claimant, Lease
from nightcrew.model.state import State
from nightcrew.model.task import CLOSED, Priority, Status, Task, TaskRef
from nightcrew.model.text import listed

Urgency = tuple[bool, Priority, Priority]
"""Lowest first: not of the current goal, the task's priority, and its goal's."""


def takeable(task: Task) -> bool:
    # Without a kept branch, what is `pending_test` was written by a person, somewhere else.
    unjudged = task.status == Status.PENDING_TEST and bool(task.kept_branch)
    return unjudged or task.status in (Status.PENDING, Status.IN_PROGRESS, Status.TEST_FAILED)


@dataclass(frozen=True)
class Schedule:
    components: Collection[str]
    """Those that the run was asked for."""
    shared: Collection[str]
    claimant: Claimant
    max_runners: int
    need_specs: Collection[str] = ()
    """The components with `require_spec`."""
    bot: str = "nightcrew"
    only_task: TaskRef | None = None
    only_goal: TaskRef | None = None

    def scope(self, state: State) -> set[TaskRef]:
        """The open tasks of the run's components, and what they wait for in shared ones."""
        todo = [r for r, task in state.tasks() if r.component in self.components and task.status not in CLOSED]
        if self.only_task or self.only_goal:
            return {r for r in todo if self.only_task in (None, r) and self.only_goal in (None, state.goal_of(r))}
        found = set(todo)
        while todo:
            for other in state.prerequisites(todo.pop()):
                if other not in found and other.component in self.shared and state[other].status not in CLOSED:
                    found.add(other)
                    todo.append(other)
        return found

    def order(self, state: State, passed_over: Collection[TaskRef] = ()) -> Iterator[TaskRef]:
        """The tasks that a run would take if each of them landed."""
        locked = self.shared if self.lock_holder(state) else ()
        return self._order(state, passed_over, {*self._closed(state), *locked})

    def awaited(self, state: State, passed_over: Collection[TaskRef] = ()) -> TaskRef | None:
        """A task that the run could take once live workers have landed theirs."""
        coming = {ref for ref, _ in state.claims() if self.claim_on(state, ref)}
        return next(self._order(state, passed_over, self._closed(state), coming), None) if coming else None

    def paused(self, state: State, passed_over: Collection[TaskRef] = ()) -> Paused | None:
        """A person's pause that keeps a ready task from the run."""
        if not any(each.agent_state.pause for each in state.components.values()):
            return None
        pauses = (pause.by_person(state, ref.component) for ref in self._order(state, passed_over, ()))
        return next(filter(None, pauses), None)

    def _closed(self, state: State) -> set[str]:
        return {name for name in state.components if self.rivals(state, name) or pause.by_person(state, name)}

    def _order(
        self, state: State, passed_over: Collection[TaskRef], closed: Collection[str], coming: Collection[TaskRef] = ()
    ) -> Iterator[TaskRef]:
        scope, urgency = self.scope(state), _urgency(state)
        ready: list[tuple[bool, Urgency, int, TaskRef]] = []
        waits_for: dict[TaskRef, set[TaskRef]] = {}
        waiters = defaultdict(list)
        for position, (ref, task) in zip(count(), state.tasks()):
            free = ref.component not in closed and ref not in passed_over and not self.claim_on(state, ref)
            if ref in scope and free and takeable(task) and not self.withheld(state, ref):
                entry = (
                    task.status not in (Status.IN_PROGRESS, Status.PENDING_TEST),
                    urgency[ref],
                    position,
                    ref,
                )
                waits_for[ref] = set(unmet(state, ref)).difference(coming)
                for other in waits_for[ref]:
                    waiters[other].append(entry)
                if not waits_for[ref]:
                    heapq.heappush(ready, entry)
        while ready:
            taken = heapq.heappop(ready)[-1]
            yield taken
            for entry in waiters[taken]:
                waits_for[entry[-1]].remove(taken)
                if not waits_for[entry[-1]]:
                    heapq.heappush(ready, entry)

    def withheld(self, state: State, ref: TaskRef) -> str:
        """What people have decided that keeps it from any run."""
        task = state[ref]
        if task.assignee.casefold() not in ("", "agent", self.bot.casefold()):
            return f"assigned to {task.assignee}"
        if (goal := state.goal_of(ref)) and (status := state.goal(goal).status) != "active":
            return f"its goal, {goal.id}, is {status}"
        if ref.component in self.need_specs and task.spec_status != "approved" and not task.repair:
            return f"its spec is {task.spec_status}, not approved" if task.spec_status else "it needs an approved spec"
        return ""

    def claim_on(self, state: State, ref: TaskRef) -> Lease | None:
        lease = state.claim(ref)
        return lease if lease and self.claimant.respects(lease, state.now) else None

    def lock_holder(self, state: State) -> tuple[TaskRef, Lease] | None:
        """Or the live worker that is next in line."""
        return next((each for each in state.lock_queue() if self.claimant.respects(each[1], state.now)), None)

    def rivals(self, state: State, component: str) -> list[str]:
        """The other runs that fill a component's `max_runners`. Empty while there is room."""
        leases = state.of(component).agent_state.claims.values()
        others = (
            lease for lease in leases if lease.token != self.claimant.token and lease.holder != self.claimant.holder
        )
        live = {lease.token: lease.holder.name for lease in others if self.claimant.respects(lease, state.now)}
        return sorted(live.values()) if len(live) >= self.max_runners else []

    def obstacle(self, state: State, ref: TaskRef) -> str:
        """The first thing that keeps an open task from being taken now, or nothing."""
        return next(self.obstacles(state, ref), "")

    def obstacles(self, state: State, ref: TaskRef) -> Iterator[str]:
        task = state[ref]
        if not takeable(task):
            yield task.reason or f"it is {task.status}"
        if lease := self.claim_on(state, ref):
            yield f"claimed by {lease.holder.name}"
            return
        if withheld := self.withheld(state, ref):
            yield withheld
        if waiting := unmet(state, ref):
            yield "waits for " + listed(f"{other} ({state[other].status})" for other in waiting)
        if rivals := self.rivals(state, ref.component):
            yield f"{ref.component} is held by {listed(rivals)}"
        if paused := state.of(ref.component).agent_state.pause:
            yield f"paused by {paused.by}"
        if ref.component in self.shared and (holder := self.lock_holder(state)):
            yield f"the global lock is held by {holder[1].holder.name}, for {holder[0]}"


def unmet(state: State, ref: TaskRef) -> list[TaskRef]:
    return [other for other in state.prerequisites(ref) if state[other].status != Status.COMPLETED]


def _urgency(state: State) -> dict[TaskRef, Urgency]:
    """A task is as urgent as the most urgent open task that waits for it."""
    urgency: dict[TaskRef, Urgency] = {}
    open_tasks = [(_own_urgency(state, ref), ref) for ref, task in state.tasks() if task.status not in CLOSED]
    for priority, start in sorted(open_tasks):
        todo = [start]
        while todo:
            if (ref := todo.pop()) not in urgency:
                urgency[ref] = priority
                todo.extend(unmet(state, ref))
    return urgency


def _own_urgency(state: State, ref: TaskRef) -> Urgency:
    task, goal = state[ref], state.goal(found) if (found := state.goal_of(ref)) else None
    if goal and goal.status != "active":
        return True, Priority.P3, Priority.P3
    return not (task.repair or (goal and goal.current)), task.priority, goal.priority if goal else Priority.P2
