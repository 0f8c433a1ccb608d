"""Sending a green commit to staging: one deploy at a time, and never an older commit after a newer one."""

from dataclasses import dataclass

from nightcrew.flows.deploy.results import Tested
from nightcrew.flows.deploy.revision import RevisionUnderTest, is_superseded
from nightcrew.flows.runtime.worker import Worker
from nightcrew.judge.judge_checkout import JudgeCheckout
from nightcrew.model.agent_state import Deploy
from nightcrew.model.component import Component
from nightcrew.model.lease import Claimant
from nightcrew.store.store import Transaction

_BUSY = "another deploy is under way"
_LEASE_MARGIN = 300


@dataclass(frozen=True)
class Deployer:
    worker: Worker
    bench: JudgeCheckout
    subject: RevisionUnderTest
    again: bool
    """Deploy what staging has already."""

    def deploy_all(self, results: list[Tested]) -> None:
        components = self.worker.run.project.components
        for tested in results:
            component = components[tested.component]
            if not component.deploy:
                continue
            self.worker.begin(component.name, "Deploy to staging", component.name)
            not_green = "" if tested.result == "green" else f"it is {tested.result}"
            if reason := self.subject.off_branch or not_green:
                tested.deploy, tested.deploy_reason = "skipped", reason
            else:
                self._deploy(component, tested)

    def _deploy(self, component: Component, tested: Tested) -> None:
        run, commit = self.worker.run, self.subject.head
        # The tests may have rewritten files. Set-up comes before the lease, which lasts for one command.
        self.bench.load(commit)
        broken = self.bench.set_up(commit, component)
        claimant = run.liveness.claimant(run.limits.gate_timeout + _LEASE_MARGIN)
        if reason := self._take_turn(component, claimant):
            tested.deploy, tested.deploy_reason = "skipped", reason
            return
        tested.deploy, tested.deploy_reason, output = "failed", "it was interrupted", "The deploy was interrupted."
        variables = run.project.environment.for_deploy(component.deploy_env)
        if unset := [name for name in component.deploy_env if name not in variables]:
            run.observer.warn(f"deploy_env of {component.name} names {', '.join(unset)}, which this run lacks.")
        variables |= {"NIGHTCREW_COMMIT": commit, "NIGHTCREW_COMPONENT": component.name}
        try:
            ran = broken or self.worker.gates.for_deploy(variables).run(
                self.bench.checkout.lend(), component, "deploy", component.deploy
            )
            output = "" if ran.ok else ran.for_record
            tested.deploy, tested.deploy_reason = "deployed" if ran.ok else "failed", output
        finally:
            self._record(component, claimant, output)

    def _take_turn(self, component: Component, claimant: Claimant) -> str:
        """Waits for a deploy that is under way, since no later run may come. Returns why not to deploy."""
        store, subject = self.worker.run.project.store, f"deploy {component.name} at {self.subject.head[:8]}"
        while (reason := store.transact(subject, lambda each: self._start(each, component, claimant))) == _BUSY:
            self.worker.idle("wait for another deploy")
        return reason

    def _start(self, transaction: Transaction, component: Component, claimant: Claimant) -> str:
        project, state, mark = self.worker.run.project, transaction.state, self.subject.mark(component.name)
        for each in project.components.with_dependencies(component.depends_on):
            red = state.of(each.name).agent_state.red
            if red and red.fingerprint == self.subject.fingerprints[each.name]:
                return f"{each.name}, which it depends on, is red"
        if last := state.of(component.name).agent_state.deploy:
            if is_superseded(project, transaction.tip.code, component.name, mark, last):
                return f"staging has newer code, from {last.commit[:8]}"
            if last.lease and claimant.respects(last.lease, state.now):
                return _BUSY
            if (last.status, last.fingerprint) == ("deployed", mark.fingerprint) and not self.again:
                return "staging has this code already"
        started = Deploy(**mark.model_dump(), status="started", lease=claimant.lease(state.now))
        state.of(component.name).agent_state.deploy = started
        return ""

    def _record(self, component: Component, claimant: Claimant, failure: str) -> None:
        status = "failed" if failure else "deployed"

        def record(transaction: Transaction) -> None:
            known = transaction.state.of(component.name).agent_state
            if known.deploy and known.deploy.lease and known.deploy.lease.token == claimant.token:
                known.deploy = known.deploy.model_copy(update={"status": status, "lease": None, "output": failure})
            transaction.state.record(component.name, "deploy", details={"commit": self.subject.head, "result": status})

        self.worker.run.project.store.transact(f"deploy of {component.name}: {status}", record)
