"""The rules of the merge queue, under any order of events."""

from hypothesis import given, settings
from hypothesis import strategies as st

from nightcrew.model.merge_queue import LandingOrder

TASKS = 6


class Simulation:
    """A task's gates see the tasks that share a component with it, and fail if those complete a clash."""

    def __init__(self, components, clashes):
        self.components = components
        self.clashes = clashes
        self.queue = LandingOrder()
        self.unfinished = list(range(TASKS))
        self.landed = []
        self.candidates = {}
        self.judged_on = {}
        self.verdicts = {}
        self.gate_runs = 0

    def related(self, task, other):
        return bool(self.components[task] & self.components[other])

    def seen(self, task, code):
        return {other for other in code if self.related(task, other)}

    def passes(self, task, code):
        return not any(task in clash and clash - {task} <= self.seen(task, code) for clash in self.clashes)

    def waits_for_nobody(self, task):
        candidate = self.candidates.get(task)
        return candidate is None or candidate.is_void or not candidate.ahead

    def can_move(self, task):
        return task not in self.verdicts or self.waits_for_nobody(task)

    def move(self, task):
        if task not in self.candidates:
            self.join(task)
        elif self.candidates[task].is_void:
            self.queue.withdraw(self.candidates.pop(task))
            self.verdicts.pop(task, None)
        elif task not in self.verdicts:
            self.judge(task)
        elif self.verdicts[task]:
            self.land(task)
        else:
            assert not self.passes(task, self.landed), "it is blamed for work that never landed"
            self.unfinished.remove(task)

    def join(self, task):
        beneath = self.queue.stack(lambda other: self.related(task, other))
        self.candidates[task] = self.queue.join(task, beneath)
        self.judged_on[task] = set(self.landed) | {candidate.content for candidate in beneath}
        self.gate_runs += 1

    def judge(self, task):
        self.verdicts[task] = self.passes(task, self.judged_on[task])
        if not self.verdicts[task]:
            self.queue.withdraw(self.candidates[task])

    def land(self, task):
        judged_with = self.seen(task, self.judged_on[task])
        assert judged_with == self.seen(task, self.landed), "it lands on something else than it was judged on"
        self.queue.land(self.candidates[task])
        self.unfinished.remove(task)
        self.landed.append(task)


@settings(max_examples=300)
@given(
    components=st.lists(st.frozensets(st.sampled_from("abc"), min_size=1), min_size=TASKS, max_size=TASKS),
    clashes=st.lists(st.frozensets(st.integers(0, TASKS - 1), min_size=1, max_size=2), max_size=4),
    chance=st.randoms(use_true_random=False),
)
def test_in_any_order_of_events_the_outcome_is_that_of_one_task_after_another(components, clashes, chance):
    simulation = Simulation(components, clashes)

    while simulation.unfinished:
        assert any(map(simulation.waits_for_nobody, simulation.unfinished)), "the queue is deadlocked"
        movable = [task for task in simulation.unfinished if simulation.can_move(task)]
        simulation.move(chance.choice(movable))

    if len(simulation.landed) == TASKS:
        assert simulation.gate_runs == TASKS, "work was judged again though nothing failed"
