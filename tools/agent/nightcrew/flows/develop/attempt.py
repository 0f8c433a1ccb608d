"""One attempt at a task: prepare the clone, run the agent, take a snapshot."""

from dataclasses import replace

from nightcrew.agents.supervisor import AgentRun
from nightcrew.config.agent_selector import AgentSpec
from nightcrew.flows.develop.held_claim import HeldClaim
from nightcrew.flows.runtime import prompts
from nightcrew.flows.runtime.agent_call import call_with_fallback
from nightcrew.flows.runtime.snapshot import with_edits
from nightcrew.flows.runtime.worker import Worker
from nightcrew.judge.baseline import unusable
from nightcrew.model.work import Work
from nightcrew.store.recovery import InClone
from nightcrew.system.chores import meanwhile
from nightcrew.system.files import check_space


class Attempt:
    def __init__(self, worker: Worker, hold: HeldClaim, work: Work, instructions: str) -> None:
        self._worker, self._hold, self._instructions = worker, hold, instructions
        self._run, self._project = worker.run, worker.run.project
        self._lineup = self._project.agent_selector.for_task(hold.ref.component, hold.task, hold.task.attempts)
        self.work = work
        """The latest, even after an interruption."""

    def make(self) -> None:
        hold, choice = self._hold, self._hold.choice
        assert choice
        while not call_with_fallback(self._worker, self._lineup, choice, self._try, hold.pay):
            choice = hold.pay(self._lineup)

    def _try(self, choice: AgentSpec) -> bool:
        """Returns whether the agent answered at all."""
        agent, left_something = self._run_agent(choice, self._prepare())
        # To stand by one's earlier work is an answer too.
        stands_by = not self.work.is_empty and bool(self._hold.task.feedback) and agent.exit_code == 0
        answered = left_something or not agent.was_silent or (stands_by and self._run.agents[choice].may_be_silent)
        self._hold.note(self.work, finished=answered)
        if not answered:
            self._worker.excuse_silence(agent)
        return answered

    def _prepare(self) -> str:
        """Give the agent its earlier work, less what it may not change. Returns the files as it finds them."""
        worker, project, ref = self._worker, self._project, self._hold.ref
        worker.check_in()
        worker.step("prepare")
        if not self.work.is_empty:
            fresh = replace(self.work, commit=self.work.base)
            self.work = project.store.amend(fresh, self._run.policy.keepable(self.work))
        worker.clone.reset(self.work.commit, head=self.work.base)
        needed = [each for each in project.components.with_dependencies([ref.component]) if each.setup]
        for component in needed:
            setup = worker.gates.run(worker.clone.lend(), component, "setup", component.setup)
            # In a repair, or when its own work broke the set-up, mending that is the agent's job.
            if not setup.ok and self.work.is_empty and not self._hold.task.repair:
                raise unusable(setup)
        return worker.clone.snapshot() if needed else self.work.commit

    def _run_agent(self, choice: AgentSpec, before: str) -> tuple[AgentRun, bool]:
        worker, hold, run = self._worker, self._hold, self._run
        prompt = prompts.for_development(self._project, self._instructions, hold.ref, hold.task, self.work)
        in_clone = InClone(place=worker.place, before=before)
        hold.note(self.work, in_clone=in_clone)
        agent = hold.ledger.open(hold.task.attempts, choice, self._lineup, "attempt")
        try:
            worker.ask(choice, agent, prompt, hold.variables("develop"))
            check_space(worker.clone.path, agent.complaints)
            hold.note(self.work, in_clone=in_clone, finished=not agent.was_silent)
        finally:
            with meanwhile(worker.bench.tidy):
                self.work, left_something = with_edits(
                    self._project, worker.clone, self.work, before, run.observer.warn, run.baseline.by_products
                )
                hold.snapshot_taken(self.work)
        return agent, left_something
