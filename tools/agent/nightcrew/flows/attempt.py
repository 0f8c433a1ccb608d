"""One attempt at a task: prepare the clone, run the agent, take a snapshot."""

from dataclasses import replace

from nightcrew.flows import prompts
from nightcrew.flows.hold import Hold
from nightcrew.flows.worker import Worker
from nightcrew.judge.baseline import unusable
from nightcrew.model import reading
from nightcrew.model.result import Result
from nightcrew.model.text import listed
from nightcrew.model.work import Work
from nightcrew.store import formats
from nightcrew.system.checkout import ANSWERS
from nightcrew.system.repository import Change


class Attempt:
    def __init__(self, worker: Worker, hold: Hold, work: Work, instructions: str) -> None:
        self._worker, self._hold, self._instructions = worker, hold, instructions
        self._run, self._project = worker.run, worker.run.project
        self.work = work
        """The latest, even after an interruption."""

    def make(self) -> None:
        hold = self._hold
        while True:
            before = self._prepare()
            prompt = prompts.for_development(self._project, self._instructions, hold.ref, hold.task, self.work)
            agent = hold.new_agent_run()
            try:
                self._worker.ask(agent, prompt, self._variables())
            finally:
                edits, answer = self._snapshot(before), self._answer()
                self.work = self._project.store.amend(replace(self.work, result=self._merged(answer)), edits)
            if edits or answer or not agent.was_silent:
                return
            self._worker.excuse_silence(agent)
            hold.start_again(charge=False)

    def _prepare(self) -> str:
        """Give the agent its earlier work, less what it may not change. Returns the files as it finds them."""
        worker, project, ref = self._worker, self._project, self._hold.ref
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

    def _variables(self) -> dict[str, str]:
        return {
            "NIGHTCREW_ROLE": "develop",
            "NIGHTCREW_COMPONENT": self._hold.ref.component,
            "NIGHTCREW_TASK": self._hold.ref.id,
            "NIGHTCREW_ATTEMPT": str(self._hold.task.attempts),
        }

    def _snapshot(self, before: str) -> list[Change]:
        if edited := self._worker.clone.edited_submodules():
            self._run.observer.warn(f"The agent's edits inside {listed(edited)} are dropped: that is a submodule.")
        changes = self._project.repository.changes(before, self._worker.clone.snapshot())
        return [change for change in changes if change.path not in self._run.baseline.by_products]

    def _answer(self) -> Result | None:
        data = self._worker.clone.answer("result.json", reading.MAX_BYTES + 1)
        try:
            return None if data is None else formats.parse(Result, f"{ANSWERS}/result.json", data)
        except reading.BadFile as error:
            self._run.observer.warn(f"The agent's answer is left out. {error}")
            return Result()

    def _merged(self, answer: Result | None) -> Result:
        """What earlier attempts said of the work still holds, unless this one says otherwise."""
        earlier, answer = self.work.result, answer or Result()
        return answer.model_copy(
            update={
                "summary": answer.summary or earlier.summary,
                "commit_subject": answer.commit_subject or earlier.commit_subject,
                "deleted": earlier.deleted | answer.deleted,
            }
        )
