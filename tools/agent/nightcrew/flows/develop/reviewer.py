"""A fresh agent reads work that has passed the gates. It can only hold work back."""

from dataclasses import replace

from nightcrew.config.agent_selector import AgentSpec
from nightcrew.flows.develop.held_claim import HeldClaim
from nightcrew.flows.runtime import prompts
from nightcrew.flows.runtime.agent_call import call_with_fallback
from nightcrew.flows.runtime.worker import Worker
from nightcrew.judge.verdict import Doubted, Parked, Passed
from nightcrew.model import reading
from nightcrew.model.review import Answer, Review
from nightcrew.model.task import Status
from nightcrew.model.text import bullets, listed, one_line
from nightcrew.system.git.checkout import ANSWERS

_NAME = f"{ANSWERS}/review.json"
_TRIES = 2


class Reviewer:
    def __init__(self, worker: Worker, hold: HeldClaim) -> None:
        self._worker, self._hold, self._project = worker, hold, worker.run.project
        self._lineup = self._project.agent_selector.for_review()
        self._accepted_by, self._accepted = "", list[str]()

    def forget(self) -> None:
        """For new work, or work that loses what it was read with. What was only rebased is not read again."""
        self._accepted = []

    def on(self, passed: Passed) -> Passed | Doubted | Parked:
        if not self._lineup:
            return passed
        criteria = self._hold.task.acceptance_criteria or [self._hold.task.title]
        if criteria != self._accepted:
            answers = self._answers(passed, criteria)
            if isinstance(answers, str):
                return Parked(
                    passed.work, Status.NEEDS_REVIEW, f"the reviewer gave no valid answer: {one_line(answers, 500)}"
                )
            if unmet := [each for each in answers if not each.met]:
                return _doubted(passed, criteria, unmet)
            self._accepted = criteria
        return replace(passed, evidence=passed.evidence.model_copy(update={"reviewed_by": self._accepted_by}))

    def _answers(self, passed: Passed, criteria: list[str]) -> list[Answer] | str:
        """Or what was wrong with its last one."""
        errors = ""
        for _ in range(_TRIES):
            prompt = prompts.for_review(self._project, self._hold.ref, self._hold.task, criteria, passed.work, errors)
            try:
                return _read(self._ask(passed, prompt), len(criteria))
            except reading.BadFile as error:
                errors = str(error)
                self._worker.run.observer.warn(f"The reviewer's answer on {self._hold.ref} is invalid. {errors}")
        return errors

    def _ask(self, passed: Passed, prompt: str) -> bytes | None:
        worker, hold = self._worker, self._hold

        def once(choice: AgentSpec) -> bytes | None:
            worker.clone.reset(passed.work.commit, head=passed.work.base)
            agent = hold.ledger.open(hold.task.attempts, choice, self._lineup, "review")
            worker.ask(choice, agent, prompt, hold.variables("review"))
            self._accepted_by, answer = choice.name, worker.clone.answer("review.json", reading.MAX_BYTES + 1)
            if answer is None and agent.was_silent and not worker.run.agents[choice].may_be_silent:
                worker.excuse_silence(agent)
            return answer

        return call_with_fallback(worker, self._lineup, hold.pay(self._lineup), once, hold.pay)


def _read(data: bytes | None, count: int) -> list[Answer]:
    if data is None:
        raise reading.BadFile(_NAME, "it was not written.")
    answers = reading.parse(Review, _NAME, data).criteria
    if sorted(each.number for each in answers) != list(range(1, count + 1)):
        raise reading.BadFile(_NAME, f"it must answer each number from 1 to {count} exactly once.")
    return answers


def _doubted(passed: Passed, criteria: list[str], unmet: list[Answer]) -> Doubted:
    named = (one_line(criteria[each.number - 1], 100) for each in unmet)
    lines = (f"{one_line(criteria[each.number - 1], 500)}: {one_line(each.reason, 2000)}" for each in unmet)
    advice = (
        "The checks pass, but a reviewer finds these criteria unmet. Meet them. If the reviewer is wrong, leave your "
        "change as it is and say why in `summary`: a person will then decide."
    )
    about = f"criteria {sorted(each.number for each in unmet)}"
    return Doubted(passed.work, about, f"the reviewer finds unmet: {listed(named, 3)}", bullets(lines, 30), advice)
