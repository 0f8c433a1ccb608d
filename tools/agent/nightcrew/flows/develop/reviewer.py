"""The reviewer is a fresh agent that reads work which has passed the gates. It can only hold work back."""

from collections.abc import Callable
from dataclasses import replace

from nightcrew.config.agent_selector import AgentSpec
from nightcrew.flows.develop.held_claim import HeldClaim
from nightcrew.flows.project import Project
from nightcrew.flows.runtime import prompts
from nightcrew.flows.runtime.agent_call import AgentCall, AgentCaller, Fallback
from nightcrew.flows.runtime.answer import find_answer
from nightcrew.flows.runtime.worker import Worker
from nightcrew.judge.verdict import Doubted, Parked, Passed
from nightcrew.model import reading
from nightcrew.model.review import Answer, read_review
from nightcrew.model.task import Status, Task
from nightcrew.model.text import bullets, listed, one_line
from nightcrew.model.work import Work
from nightcrew.system.git.checkout import ANSWERS

_ANSWER_FILE = "review.json"
_TRIES = 2


class Reviewer:
    """This asks the reviewer about one claimed task, and remembers its acceptance while the work is only rebased."""

    def __init__(
        self, project: Project, worker: Worker, claim: HeldClaim, caller: AgentCaller, warn: Callable[[str], None]
    ) -> None:
        self._project = project
        self._worker = worker
        self._claim = claim
        self._caller = caller
        self._warn = warn
        self._chain = project.agent_selector.for_review()
        self._accepted_criteria: list[str] = []
        self._accepted_by = ""

    @property
    def is_configured(self) -> bool:
        """This is true if the config has a `[review]` table."""
        return bool(self._chain)

    def forget(self) -> None:
        """Have the work read again, since it will change, or has lost what it was read with."""
        self._accepted_criteria = []

    def review(self, task: Task, passed: Passed) -> Passed | Doubted | Parked:
        """Return the verdict once the reviewer has answered for each acceptance criterion."""
        criteria = task.acceptance_criteria or [task.title]
        if criteria != self._accepted_criteria:
            try:
                reviewer, answers = self._valid_answers(task, criteria, passed.work)
            except reading.BadFile as error:
                reason = f"the reviewer gave no valid answer: {one_line(str(error), 500)}"
                return Parked(passed.work, Status.NEEDS_REVIEW, reason)
            unmet = [answer for answer in answers if not answer.met]
            if unmet:
                return _doubted(passed.work, criteria, unmet)
            self._accepted_criteria = criteria
            self._accepted_by = reviewer
        return replace(passed, evidence=passed.evidence.model_copy(update={"reviewed_by": self._accepted_by}))

    def _valid_answers(self, task: Task, criteria: list[str], work: Work) -> tuple[str, list[Answer]]:
        """Return the reviewer's name and answers. An invalid answer is sent back once, and the next one raises."""
        errors = ""
        tries_left = _TRIES
        while True:
            prompt = prompts.for_review(self._project, self._claim.ref, task, criteria, work, errors)
            reviewer, data = self._call_with_fallback(prompt, work)
            try:
                return reviewer, _read_answers(data, len(criteria))
            except reading.BadFile as error:
                errors = str(error)
                self._warn(f"The reviewer's answer on {self._claim.ref} is invalid. {errors}")
                tries_left -= 1
                if tries_left == 0:
                    raise

    def _call_with_fallback(self, prompt: str, work: Work) -> tuple[str, bytes | None]:
        """Return the name of the agent that got to work, and the file that it answered in."""
        claim = self._claim
        worker = self._worker
        busy_wait = self._project.settings.limits.busy_wait
        fallback = Fallback(self._chain, claim, self._caller, worker.progress, busy_wait, self._warn)
        agent: AgentSpec | None = claim.count_agent_run(self._chain)
        while agent:
            worker.clone.reset(work.commit, head=work.base)
            agent_run = claim.ledger.open("review", claim.task.attempts, agent, self._chain)
            call = AgentCall(agent, prompt, "review", claim.variables())
            self._caller.call(worker, call, agent_run, claim.cancellation)
            data = find_answer(worker.clone, _ANSWER_FILE)
            answered = data is not None or not agent_run.was_silent or self._caller.may_be_silent(agent)
            agent = fallback.next_agent(agent_run, answered=answered)
        return agent_run.name, data


def _read_answers(data: bytes | None, count: int) -> list[Answer]:
    name = f"{ANSWERS}/{_ANSWER_FILE}"
    if data is None:
        raise reading.BadFile(name, "it was not written.")
    answers = read_review(name, data).criteria
    if sorted(answer.number for answer in answers) != list(range(1, count + 1)):
        raise reading.BadFile(name, f"it must answer each number from 1 to {count} exactly once.")
    return answers


def _doubted(work: Work, criteria: list[str], unmet: list[Answer]) -> Doubted:
    names = []
    explanations = []
    for answer in unmet:
        criterion = criteria[answer.number - 1]
        names.append(one_line(criterion, 100))
        explanations.append(f"{one_line(criterion, 500)}: {one_line(answer.reason, 2000)}")
    return Doubted(
        work,
        kind=f"criteria {sorted(answer.number for answer in unmet)}",
        reason=f"the reviewer finds unmet: {listed(names, 3)}",
        detail=bullets(explanations, 30),
        advice="The checks pass, but a reviewer finds these criteria unmet. Meet them. If the reviewer is wrong, "
        "leave your change as it is and say why in `summary`: a person will then decide.",
    )
