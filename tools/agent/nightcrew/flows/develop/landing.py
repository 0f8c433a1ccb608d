"""Putting checked work on the branch, or keeping work that cannot go there."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from nightcrew.errors import TryLater
from nightcrew.flows.develop.held_claim import HeldClaim
from nightcrew.flows.project import Project
from nightcrew.flows.runtime.context import RunContext
from nightcrew.judge.verdict import Passed, Rejected
from nightcrew.model import layout
from nightcrew.model.claim import CONFLICT, NOTE_BYTES
from nightcrew.model.evidence import Evidence
from nightcrew.model.task import PullRequest, Status, Task, TaskRef
from nightcrew.model.text import head, listed
from nightcrew.model.work import Work, landing_message
from nightcrew.store.kept_work import KeptWork
from nightcrew.store.store import Store, Transaction
from nightcrew.system.git import merge
from nightcrew.system.git.trees import Change

T = TypeVar("T")


class Outdated(Exception):
    """The tip or the task changed in a way that bears on the verdict."""

    def __init__(self, tip: str, task: Task) -> None:
        self.tip, self.task = tip, task


def land(run: RunContext, hold: HeldClaim, passed: Passed, also: Callable[[Transaction], T]) -> T:
    """Push the code and its "completed" together, with whatever `also` adds to the transaction."""

    def complete(transaction: Transaction) -> T:
        evidence = add_landing(run.project, transaction, hold.ref, hold.task, passed)
        hold.claim.complete(transaction.state, evidence, passed.work.result.summary)
        return also(transaction)

    return hold.transact(f"complete {hold.ref}", complete)


def add_landing(project: Project, transaction: Transaction, ref: TaskRef, judged: Task, passed: Passed) -> Evidence:
    """Have a transaction push the work, if its verdict still holds on the tip."""
    tip, task = transaction.tip.code, transaction.state[ref]
    beneath = (change.path for change in project.repository.changes(passed.work.base, tip))
    terms_changed = (task.verify, task.may_change_tests) != (judged.verify, judged.may_change_tests)
    if terms_changed or any(project.components.bears_on(path, passed.components) for path in beneath):
        raise Outdated(tip, task)
    if not passed.work.is_empty:
        transaction.landing = _commit(project.store, tip, ref, task, passed)
    return passed.evidence.model_copy(update={"commit": transaction.landing or tip})


def proposal(project: Project, ref: TaskRef, task: Task, passed: Passed) -> dict[str, Any]:
    """Push the work as a branch. Returns the changes to the task that record a pull request as owed."""
    commit = _commit(project.store, passed.work.base, ref, task, passed)
    branch, published = KeptWork(project.store).keep(ref, commit, push=True)
    if not published:
        raise TryLater(f"The branch {branch} could not be pushed. Try `git push origin {branch}` to see why.")
    return {
        "reason": "waits for its pull request to be opened",
        "feedback": "",
        "kept_branch": branch,
        "pull_request": PullRequest(branch=branch, note=head(passed.work.result.summary, NOTE_BYTES)),
        "evidence": passed.evidence.model_copy(update={"commit": commit}),
    }


def _commit(store: Store, parent: str, ref: TaskRef, task: Task, passed: Passed) -> str:
    work = passed.work
    files = store.repository.edits(work.base, work.commit)
    return store.commit(parent, files, landing_message(ref, task, work.result, {"Evidence": passed.evidence.grade}))


def catch_up(store: Store, work: Work, tip: str) -> Work | Rejected:
    """Rebase, unless only state has changed."""
    return rebase(store, work, tip) if _code_changes(store, work.base, tip) else work


def _code_changes(store: Store, old: str, new: str) -> list[Change]:
    return [change for change in store.repository.changes(old, new) if not layout.is_state(change.path)]


def rebase(store: Store, work: Work, tip: str) -> Work | Rejected:
    repository, theirs = store.repository, _code_changes(store, work.base, tip)
    files, conflicts = merge.rebase(repository, repository.changes(work.base, work.commit), theirs)
    moved = replace(work, base=tip, commit=store.commit(tip, files, "Work to be judged") if files else tip)
    if not conflicts:
        return moved
    advice = (
        f"{store.branch} has moved, and the change conflicts with it in: {listed(conflicts, 50)}.\n"
        "Your files are now on top of the new tip. Text files hold conflict markers; for the others, `git diff` "
        "shows your version against theirs. Resolve each conflict so that both changes keep working."
    )
    return Rejected(moved, CONFLICT, advice, final_status=Status.SKIPPED)
