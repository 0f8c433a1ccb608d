"""One attempt at a task: prepare the clone, run the agent, take a snapshot."""

from dataclasses import replace

from nightcrew.agents.supervisor import AgentRun
from nightcrew.flows import prompts
from nightcrew.flows.hold import Hold
from nightcrew.flows.snapshot import with_edits
from nightcrew.flows.worker import Worker
from nightcrew.judge.baseline import unusable
from nightcrew.model.work import Work
from nightcrew.store.memos import InClone
from nightcrew.system.files import check_space


class Attempt:
    def __init__(self, worker: Worker, hold: Hold, work: Work, instructions: str) -> None:
        self._worker, self._hold, self._instructions = worker, hold, instructions
        self._run, self._project = worker.run, worker.run.project
        self.work = work
        """The latest, even after an interruption."""

    def make(self) -> None:
        while True:
            agent, left_something = self._run_agent(self._prepare())
            # To stand by one's earlier work is an answer too.
            stands_by = not self.work.is_empty and bool(self._hold.task.feedback) and agent.exit_code == 0
            if left_something or not agent.was_silent or (stands_by and self._run.adapter.may_be_silent):
                self._hold.note(self.work, finished=True)
                return
            self._hold.note(self.work)
            self._worker.excuse_silence(agent)
            self._hold.start_again(charge=False)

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
            setup = worker.gates.run(worker.clone.path, component, "setup", component.setup)
            # In a repair, or when its own work broke the set-up, mending that is the agent's job.
            if not setup.ok and self.work.is_empty and not self._hold.task.repair:
                raise unusable(setup)
        return worker.clone.snapshot() if needed else self.work.commit

    def _run_agent(self, before: str) -> tuple[AgentRun, bool]:
        worker, hold, run = self._worker, self._hold, self._run
        prompt = prompts.for_development(self._project, self._instructions, hold.ref, hold.task, self.work)
        in_clone = InClone(place=worker.place, before=before)
        hold.note(self.work, in_clone=in_clone)
        agent = hold.ledger.open(hold.task.attempts)
        try:
            worker.ask(agent, prompt, self._variables())
            check_space(worker.clone.path, agent.complaints)
            hold.note(self.work, in_clone=in_clone, finished=not agent.was_silent)
        finally:
            self.work, left_something = with_edits(
                self._project, worker.clone, self.work, before, run.observer.warn, run.baseline.by_products
            )
            hold.snapshot_taken(self.work)
        return agent, left_something

    def _variables(self) -> dict[str, str]:
        return {
            "NIGHTCREW_ROLE": "develop",
            "NIGHTCREW_COMPONENT": self._hold.ref.component,
            "NIGHTCREW_TASK": self._hold.ref.id,
            "NIGHTCREW_ATTEMPT": str(self._hold.task.attempts),
        }
