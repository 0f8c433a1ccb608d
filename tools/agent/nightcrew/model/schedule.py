"""Which task comes next."""

import heapq
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import count

from nightcrew.errors import Paused
from nightcrew.model import pause
from nightcrew.model.lease import Lease, Tenant
from nightcrew.model.state import State
from nightcrew.model.task import CLOSED, Priority, Status, Task, TaskRef
from nightcrew.model.text import listed


def takeable(task: Task) -> bool:
    # Without a kept branch, what is `pending_test` was written by a person, somewhere else.
    unjudged = task.status == Status.PENDING_TEST and bool(task.kept_branch)
    return unjudged or task.status in (Status.PENDING, Status.IN_PROGRESS, Status.TEST_FAILED)


@dataclass(frozen=True)
class Schedule:
    components: Collection[str]
    """Those that the run was asked for."""
    shared: Collection[str]
    tenant: Tenant
    max_runners: int

    def scope(self, state: State) -> set[TaskRef]:
        """The open tasks of the run's components, and what they wait for in shared ones."""
        todo = [r for r, task in state.tasks() if r.component in self.components and task.status not in CLOSED]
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
        ready: list[tuple[bool, Priority, int, TaskRef]] = []
        waits_for: dict[TaskRef, set[TaskRef]] = {}
        waiters = defaultdict(list)
        for position, (ref, task) in zip(count(), state.tasks()):
            free = ref.component not in closed and ref not in passed_over and not self.claim_on(state, ref)
            if ref in scope and free and takeable(task):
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

    def claim_on(self, state: State, ref: TaskRef) -> Lease | None:
        lease = state.claim(ref)
        return lease if lease and self.tenant.respects(lease, state.now) else None

    def lock_holder(self, state: State) -> tuple[TaskRef, Lease] | None:
        """Or the live worker that is next in line."""
        return next((each for each in state.lock_queue() if self.tenant.respects(each[1], state.now)), None)

    def rivals(self, state: State, component: str) -> list[str]:
        """The other runs that fill a component's `max_runners`. Empty while there is room."""
        leases = state.of(component).agent_state.claims.values()
        others = (lease for lease in leases if lease.token != self.tenant.token and lease.holder != self.tenant.holder)
        live = {lease.token: lease.holder.name for lease in others if self.tenant.respects(lease, state.now)}
        return sorted(live.values()) if len(live) >= self.max_runners else []

    def obstacle(self, state: State, ref: TaskRef) -> str:
        """What keeps an open task from being taken now, or nothing."""
        task = state[ref]
        if not takeable(task):
            return task.reason or f"it is {task.status}"
        if lease := self.claim_on(state, ref):
            return f"claimed by {lease.holder.name}"
        if waiting := unmet(state, ref):
            return "waits for " + listed(f"{other} ({state[other].status})" for other in waiting)
        if rivals := self.rivals(state, ref.component):
            return f"{ref.component} is held by {listed(rivals)}"
        if paused := state.of(ref.component).agent_state.pause:
            return f"paused by {paused.by}"
        if ref.component in self.shared and (holder := self.lock_holder(state)):
            return f"the global lock is held by {holder[1].holder.name}, for {holder[0]}"
        return ""


def unmet(state: State, ref: TaskRef) -> list[TaskRef]:
    return [other for other in state.prerequisites(ref) if state[other].status != Status.COMPLETED]


def _urgency(state: State) -> dict[TaskRef, Priority]:
    """A task is as urgent as the most urgent open task that waits for it."""
    urgency: dict[TaskRef, Priority] = {}
    open_tasks = [(task.priority, ref) for ref, task in state.tasks() if task.status not in CLOSED]
    for priority, start in sorted(open_tasks):
        todo = [start]
        while todo:
            if (ref := todo.pop()) not in urgency:
                urgency[ref] = priority
                todo.extend(unmet(state, ref))
    return urgency
