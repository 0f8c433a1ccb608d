"""This module sends a green commit to staging: one deploy at a time, and never an older commit after a newer one."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from nightcrew.flows.deploy.results import Tested
from nightcrew.flows.deploy.revision import RevisionUnderTest, is_superseded
from nightcrew.flows.project import Project
from nightcrew.flows.runtime.liveness import Liveness
from nightcrew.flows.runtime.worker import Worker
from nightcrew.judge import explanation
from nightcrew.judge.gates import GateRun
from nightcrew.judge.judge_checkout import JudgeCheckout
from nightcrew.model.agent_state import Deploy
from nightcrew.model.component import Component
from nightcrew.model.lease import Claimant
from nightcrew.store.store import Transaction
from nightcrew.system.stopping import Cancellation

# A deploy's lease is never renewed, so it lasts this much longer than its one command may.
_LEASE_MARGIN_SECONDS = 300


@dataclass(frozen=True)
class _Start:
    """This is the answer to a request to deploy."""

    must_wait: bool = False
    """Another deploy is under way."""
    refusal: str = ""


@dataclass(frozen=True)
class Deployer:
    """This runs the `deploy` commands for one revision."""

    project: Project
    worker: Worker
    checkout: JudgeCheckout
    revision: RevisionUnderTest
    liveness: Liveness
    cancellation: Cancellation
    warn: Callable[[str], None]
    again: bool
    """It deploys what staging has already, too."""

    def deploy_all(self, results: list[Tested]) -> None:
        """Deploy the components that are green, and note in each result how that went."""
        for tested in results:
            component = self.project.components[tested.component]
            if not component.deploy:
                continue
            self.worker.progress.begin(component.name, "Deploy to staging", component.name, component=component.name)
            if self.revision.off_branch:
                _skip(tested, self.revision.off_branch)
            elif tested.result != "green":
                _skip(tested, f"it is {tested.result}")
            else:
                self._deploy(component, tested)

    def _deploy(self, component: Component, tested: Tested) -> None:
        # The tests may have rewritten files. Set-up comes before the lease, which lasts for one command.
        self.checkout.load(self.revision.head)
        failed_setup = self.checkout.set_up(self.revision.head, component)
        claimant, refusal = self._take_lease(component)
        if refusal:
            _skip(tested, refusal)
            return
        # This stands unless the command gets to its end.
        tested.deploy = "failed"
        tested.deploy_reason = "it was interrupted"
        failure = "The deploy was interrupted."
        try:
            gate_run = failed_setup or self._run_command(component)
            failure = "" if gate_run.ok else explanation.for_record(gate_run)
            tested.deploy = "deployed" if gate_run.ok else "failed"
            tested.deploy_reason = failure
        finally:
            self._record(component, claimant, failure)

    def _run_command(self, component: Component) -> GateRun:
        variables = self.project.environment.for_deploy(component.deploy_env)
        unset = [name for name in component.deploy_env if name not in variables]
        if unset:
            self.warn(f"deploy_env of {component.name} names {', '.join(unset)}, which this run lacks.")
        variables |= {"NIGHTCREW_COMMIT": self.revision.head, "NIGHTCREW_COMPONENT": component.name}
        gates = self.worker.gates(self.cancellation).for_deploy(variables)
        return gates.run(self.checkout.path, component, "deploy", component.deploy)

    def _take_lease(self, component: Component) -> tuple[Claimant, str]:
        """Return the lease's claimant, or why not to deploy. One under way is waited for: no later run may come."""
        store = self.project.store
        term = self.project.settings.limits.gate_timeout + _LEASE_MARGIN_SECONDS
        subject = f"deploy {component.name} at {self.revision.head[:8]}"
        waiter = self.worker.waiter(self.cancellation)
        while True:
            claimant = self.liveness.claimant(store.last_known_state(), term)
            start = store.transact(subject, partial(self._start, component, claimant))
            if not start.must_wait:
                return claimant, start.refusal
            waiter.wait("wait for another deploy")

    def _start(self, component: Component, claimant: Claimant, transaction: Transaction) -> _Start:
        """Record that the deploy starts, if it may."""
        state = transaction.state
        ours = self.revision.stored(component.name)
        for dependency in self.project.components.with_dependencies(component.depends_on):
            red = state.of(dependency.name).agent_state.red
            if red and red.fingerprint == self.revision.fingerprints[dependency.name]:
                return _Start(refusal=f"{dependency.name}, which it depends on, is red")
        agent_state = state.of(component.name).agent_state
        last = agent_state.deploy
        if last:
            if is_superseded(self.project, transaction.tip.code, component.name, ours, last):
                return _Start(refusal=f"staging has newer code, from {last.commit[:8]}")
            if last.lease and claimant.respects(last.lease, state.now):
                return _Start(must_wait=True)
            if last.status == "deployed" and last.fingerprint == ours.fingerprint and not self.again:
                return _Start(refusal="staging has this code already")
        agent_state.deploy = Deploy(**ours.model_dump(), status="started", lease=claimant.lease(state.now))
        return _Start()

    def _record(self, component: Component, claimant: Claimant, failure: str) -> None:
        status = "failed" if failure else "deployed"

        def record(transaction: Transaction) -> None:
            agent_state = transaction.state.of(component.name).agent_state
            deploy = agent_state.deploy
            if deploy and deploy.lease and deploy.lease.token == claimant.token:
                agent_state.deploy = deploy.model_copy(update={"status": status, "lease": None, "output": failure})
            transaction.state.record(component.name, "deploy", details={"commit": self.revision.head, "result": status})

        self.project.store.transact(f"deploy of {component.name}: {status}", record)


def _skip(tested: Tested, reason: str) -> None:
    tested.deploy = "skipped"
    tested.deploy_reason = reason
