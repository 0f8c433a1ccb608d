"""Leases, the global lock and scheduling, under any order of events."""

from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from nightcrew.model import pause
from nightcrew.model.agent_state import AgentState
from nightcrew.model.claim import Claim, ClaimLost, unlock
from nightcrew.model.lease import Claimant, Holder
from nightcrew.model.schedule import Schedule
from nightcrew.model.state import State
from nightcrew.model.task import Status, Task

NAMES = ["web", "common", "core"]
SHARED = ["common", "core"]
MAX_RUNNERS = 2
TERM = timedelta(hours=2)
some = st.integers(0, 50)


class Runners(RuleBasedStateMachine):
    @initialize(tasks=st.lists(st.tuples(st.sampled_from(["web", *NAMES]), st.none() | some), min_size=4, max_size=9))
    def start(self, tasks):
        self.state = State({}, datetime(2026, 1, 1, tzinfo=UTC), "test")
        self.refs = []
        for name, needs in tasks:
            earlier = [str(self.refs[needs % len(self.refs)])] if self.refs and needs is not None else []
            self.refs.append(self.state.add(name, Task(title="Task", dependencies=earlier)))
        self.dead = set()
        self.landed = Counter()
        self.schedules = [self.new_run(number) for number in range(4)]
        # What workers believe that they hold, and the test's own record of what they do.
        self.believed = []
        self.owner = {}
        self.expires = {}
        self.locking = set()

    def new_run(self, number):
        claimant = Claimant(Holder(name=str(number)), str(number), TERM)
        return Schedule(NAMES, SHARED, claimant, MAX_RUNNERS)

    def knowing_the_dead(self, claimant):
        return replace(claimant, dead=tuple(Holder(name=name) for name in self.dead))

    def live(self):
        return {
            ref: claim
            for ref, claim in self.owner.items()
            if self.expires[ref] > self.state.now and claim.claimant.token not in self.dead
        }

    def gone(self, ref):
        self.owner.pop(ref, None)
        self.locking.discard(ref)

    def take(self, schedule):
        passed_over = {claim.ref for claim in self.believed if claim.claimant == schedule.claimant}
        informed = replace(schedule, claimant=self.knowing_the_dead(schedule.claimant))
        ref = next(informed.order(self.state, passed_over), None)
        if ref is None:
            return None
        rivals = {claim.claimant.token for other, claim in self.live().items() if other.component == ref.component}
        assert ref not in self.live() and not self.landed[ref]
        assert len(rivals - {schedule.claimant.token}) < MAX_RUNNERS
        assert all(self.landed[other] for other in self.state.prerequisites(ref))
        assert not pause.by_person(self.state, ref.component)
        claim = Claim(ref, schedule.claimant)
        claim.take(self.state)
        self.gone(ref)
        self.owner[ref] = claim
        self.expires[ref] = self.state.now + TERM
        self.believed.append(claim)
        assert ref.component not in SHARED or self.lock(claim)
        return claim

    def lock(self, claim):
        live = self.live()
        if Claim(claim.ref, self.knowing_the_dead(claim.claimant)).lock(self.state):
            return False
        assert not (self.locking - {claim.ref}) & live.keys()
        for ref in [ref for ref in self.owner if not self.state.claim(ref)]:
            assert ref not in live
            self.gone(ref)
        self.locking.add(claim.ref)
        return True

    @rule(run=some)
    def claim(self, run):
        self.take(self.schedules[run % 4])

    @precondition(lambda self: self.believed)
    @rule(which=some, act=st.sampled_from(["renew", "lock", "land", "release"]))
    def work(self, which, act):
        claim = self.believed[which % len(self.believed)]
        if self.owner.get(claim.ref) is not claim:
            with pytest.raises(ClaimLost):
                claim.complete(self.state, None, "")
            self.believed.remove(claim)
        elif act == "renew":
            claim.renew(self.state)
            self.expires[claim.ref] = self.state.now + TERM
        elif act == "lock":
            self.lock(claim)
        else:
            self.end(claim, landed=act == "land")

    def end(self, claim, *, landed):
        if landed:
            claim.complete(self.state, None, "")
            self.landed[claim.ref] += 1
        else:
            claim.release(self.state, Status.PENDING)
        self.believed.remove(claim)
        self.gone(claim.ref)

    @rule(minutes=st.sampled_from([30, 90, 121]))
    def time_passes(self, minutes):
        self.state.now += timedelta(minutes=minutes)

    @rule(run=some)
    def kill(self, run):
        claimant = self.schedules[run % 4].claimant
        self.dead.add(claimant.token)
        self.believed = [claim for claim in self.believed if claim.claimant != claimant]
        self.schedules[run % 4] = self.new_run(4 + len(self.dead))

    @rule(name=st.sampled_from(NAMES), act=st.sampled_from(["unlock", "edit", "pause", "resume"]))
    def a_person_steps_in(self, name, act):
        held = [ref for ref in self.owner if ref.component == name]
        if act == "pause":
            pause.pause(self.state, [name], "")
            return
        if act == "resume":
            pause.resume(self.state, [name])
            return
        for ref in held:
            self.gone(ref)
            if act == "unlock":
                unlock(self.state, ref)
        if act == "edit":
            edited = self.state.of(name).agent_state.model_dump() | {"status": "idle"}
            self.state.of(name).agent_state = AgentState.model_validate(edited)

    @invariant()
    def the_state_agrees_with_the_record(self):
        assert {ref: lease.token for ref, lease in self.state.claims()} == {
            ref: claim.claimant.token for ref, claim in self.owner.items()
        }
        assert len(self.locking) <= 1
        for each in self.state.components.values():
            assert AgentState.model_validate(each.agent_state.model_dump()) == each.agent_state

    def teardown(self):
        """Whatever happened, one later run can finish every task."""
        if hasattr(self, "state"):
            self.time_passes(121)
            pause.resume(self.state, NAMES)
            while claim := self.take(self.new_run("last")):
                self.end(claim, landed=True)
            assert self.landed == Counter(self.refs)


TestRunners = Runners.TestCase
TestRunners.settings = settings(max_examples=80, stateful_step_count=40)
