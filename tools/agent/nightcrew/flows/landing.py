"""Putting checked work on the branch, or keeping work that cannot go there."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from nightcrew.errors import TryLater
from nightcrew.flows.hold import Hold
from nightcrew.flows.run import Run
from nightcrew.judge.verdict import Passed, Rejected
from nightcrew.model import layout
from nightcrew.model.claim import NOTE_BYTES
from nightcrew.model.task import Evidence, PullRequest, Status, Task, TaskRef
from nightcrew.model.text import head, listed
from nightcrew.model.work import Work, kept_message, landing_message
from nightcrew.store.kept_work import KeptWork
from nightcrew.store.store import Store, Transaction
from nightcrew.system import merge

T = TypeVar("T")


class Outdated(Exception):
    """The tip or the task changed in a way that bears on the verdict."""

    def __init__(self, tip: str) -> None:
        self.tip = tip


def land(run: Run, hold: Hold, passed: Passed, also: Callable[[Transaction], T]) -> T:
    """Push the code and its "completed" together, with whatever `also` adds to the transaction."""
    store, components, work = run.project.store, run.project.components, passed.work
    files = {path: new for path, _, new in store.repository.changes(work.base, work.commit)}

    def complete(transaction: Transaction) -> T:
        tip, task = transaction.tip.code, hold.claim.task(transaction.state)
        beneath = (change.path for change in store.repository.changes(work.base, tip))
        if task.verify != hold.task.verify or any(components.bears_on(p, passed.components) for p in beneath):
            hold.task = task
            raise Outdated(tip)
        transaction.landing = store.commit(tip, files, landing_message(hold.ref, task, work.result, {}))
        evidence = Evidence(commit=transaction.landing, checked_commit=work.commit, gates=passed.gates)
        hold.claim.complete(transaction.state, evidence, work.result.summary)
        return also(transaction)

    return hold.transact(f"complete {hold.ref}", complete)


def propose(run: Run, hold: Hold, passed: Passed) -> None:
    """Push the work as a branch, and record that a pull request is owed for it."""
    store, work = run.project.store, passed.work
    files = {path: new for path, _, new in store.repository.changes(work.base, work.commit)}
    commit = store.commit(work.base, files, landing_message(hold.ref, hold.task, work.result, {}))
    branch, published = KeptWork(store).keep(hold.ref, commit, push=True)
    if not published:
        raise TryLater(f"The branch {branch} could not be pushed. Try `git push origin {branch}` to see why.")
    hold.release(
        Status.NEEDS_REVIEW,
        reason="waits for its pull request to be opened",
        feedback="",
        kept_branch=branch,
        pull_request=PullRequest(branch=branch, note=head(work.result.summary, NOTE_BYTES)),
        evidence=Evidence(commit=commit, checked_commit=work.commit, gates=passed.gates),
    )


def rebase(store: Store, work: Work, tip: str) -> Work | Rejected:
    repository = store.repository
    theirs = [change for change in repository.changes(work.base, tip) if not layout.is_state(change.path)]
    files, conflicts = merge.rebase(repository, repository.changes(work.base, work.commit), theirs)
    moved = replace(work, base=tip, commit=store.commit(tip, files, "Work to be judged") if files else tip)
    if not conflicts:
        return moved
    advice = (
        f"{store.branch} moved while you worked, and your change conflicts with it in: {listed(conflicts, 50)}.\n"
        "Your files are now on top of the new tip. Text files hold conflict markers; for the others, `git diff` "
        "shows your version against theirs. Resolve each conflict so that both changes keep working."
    )
    return Rejected(moved, "conflict", advice, final_status=Status.SKIPPED)


def keep(run: Run, ref: TaskRef, task: Task, work: Work) -> str:
    """Put the work on a branch of its own, and return that. Nothing, if there is no work to keep."""
    store, changes = run.project.store, run.policy.keepable(work)
    if not changes:
        return ""
    files = {path: new for path, _, new in changes}
    commit = store.commit(work.base, files, kept_message(ref, task, work.result))
    secret = run.policy.holds_secret(work.base, changes)
    branch, published = KeptWork(store).keep(ref, commit, push=not secret)
    if not published:
        why = "it holds a secret" if secret else "the remote did not take it"
        run.observer.warn(f"The work on {ref} is kept on this machine only, as {branch}: {why}.")
    return branch
