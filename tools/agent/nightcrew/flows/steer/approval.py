"""A person's look at work that was held, and their approval of it."""

from collections.abc import Callable
from dataclasses import dataclass

from nightcrew.errors import NeedsPerson, NightcrewError
from nightcrew.flows.develop.landing import Outdated, add_landing, proposal, rebase
from nightcrew.flows.project import Project
from nightcrew.flows.runtime.context import RunContext
from nightcrew.flows.runtime.worker import Worker, start_worker
from nightcrew.judge.change_parts import ChangeParts
from nightcrew.judge.verdict import Passed, Rejected, Stalled
from nightcrew.model import claim
from nightcrew.model.result import Result
from nightcrew.model.state import State
from nightcrew.model.task import STUCK, Status, Task, TaskRef
from nightcrew.model.work import Work
from nightcrew.store.kept_work import KeptWork
from nightcrew.store.store import Transaction


@dataclass(frozen=True)
class HeldWork:
    ref: TaskRef
    task: Task
    note: str = ""
    """The agent's."""
    test_changes: str = ""
    other_changes: str = ""


@dataclass(frozen=True)
class Approval:
    ref: TaskRef
    task: Task
    refusal: str = ""
    """Why nothing landed."""
    detail: str = ""


def review(project: Project, name: str, warn: Callable[[str], None]) -> HeldWork:
    try:
        project.store.latest_tip()
    except NightcrewError as error:
        warn(f"This is the task as last fetched. {error}")
    state = project.sync.view()
    ref = state.find(name)
    task = state[ref]
    if task.status not in STUCK and not task.kept_branch:
        raise NeedsPerson(f"{ref} is {task.status}, so there is nothing to review. See `nightcrew task show {ref}`.")
    if not task.kept_branch:
        return HeldWork(ref, task)
    work = _kept(project, ref, task)
    split = ChangeParts(project.store, project.components, work, task, project.components.named(ref.component))
    tests = {change.path for change in split.tests}
    others = {change.path for change in split.changes} - tests
    diffs = (project.repository.diff(work.base, work.commit, sorted(paths)) for paths in (tests, others))
    return HeldWork(ref, task, work.result.summary, *diffs)


def approve(run: RunContext, name: str) -> Approval:
    """No claim is needed: nothing is written before the landing, which checks that the task is as it was."""
    store = run.project.store
    run.project.sync.start_writing()
    tip = store.latest_tip()
    state = store.state(tip)
    ref = state.find(name)
    task = _approvable(state, ref)
    work = _kept(run.project, ref, task) if task.kept_branch else Work(tip.code, tip.code, Result())
    with run.stoppable(), run.tracker.updating(), start_worker(run) as worker:
        worker.begin(str(ref), task.title, ref.slug)
        onto = tip.code
        while True:
            try:
                return _land(worker, ref, task, work, onto)
            except Outdated as outdated:
                run.observer.info("the tip moved; judging again", task=str(ref))
                onto, task = outdated.tip, outdated.task


def _land(worker: Worker, ref: TaskRef, task: Task, work: Work, tip: str) -> Approval:
    project, store = worker.run.project, worker.run.project.store
    rebased = rebase(store, work, tip)
    if isinstance(rebased, Rejected):
        return Approval(ref, task, f"it conflicts with {store.branch}", rebased.detail.partition("\n")[0])
    verdict = worker.judge.judge(rebased, task, project.components.named(ref.component), approved_by=store.operator)
    if not isinstance(verdict, Passed):
        detail = verdict.base.quoted if isinstance(verdict, Stalled) else getattr(verdict, "detail", "")
        return Approval(ref, task, verdict.reason, detail)
    by_request = project.settings.landing == "pull_request" and not verdict.work.is_empty
    proposed = proposal(project, ref, task, verdict) if by_request else None

    def accept(transaction: Transaction) -> Task:
        state = transaction.state
        now = _approvable(state, ref)
        if now.kept_branch != task.kept_branch:
            raise NeedsPerson(f"{ref} has other work by now. Read `nightcrew task review {ref}` again.")
        if proposed:
            state.move(ref, Status.NEEDS_REVIEW, **proposed)
        else:
            claim.complete(state, ref, add_landing(project, transaction, ref, task, verdict), work.result.summary)
        return state[ref]

    worker.step("land")
    return Approval(ref, store.transact(f"approve {ref}", accept))


def _approvable(state: State, ref: TaskRef) -> Task:
    task = state[state.find(str(ref))]
    if task.awaits_merge:
        raise NeedsPerson(f"{ref} {task.reason}. Merge that to complete it.")
    if not task.can_be_decided:
        raise NeedsPerson(f"{ref} is {task.status}, with no work that waits for approval.")
    return task


def _kept(project: Project, ref: TaskRef, task: Task) -> Work:
    if work := KeptWork(project.store).on_branch(task.kept_branch):
        return work
    raise NeedsPerson(
        f"The work on {ref} cannot be found: the branch {task.kept_branch} was deleted or rewritten, or is only on "
        f"the machine that made it. `nightcrew task retry {ref}` has the task done again."
    )
