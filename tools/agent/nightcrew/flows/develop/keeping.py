"""Keeping work that has not landed."""

from nightcrew.flows.runtime.context import RunContext
from nightcrew.model.task import Task, TaskRef
from nightcrew.model.work import Work, kept_message
from nightcrew.store.kept_work import KeptWork


def keep(run: RunContext, ref: TaskRef, task: Task, work: Work, *, only_pushed: bool = False) -> str:
    """Put the work on a branch of its own, and return that. Nothing, if there is no work to keep."""
    store, changes = run.project.store, run.policy.keepable(work)
    if not changes:
        return ""
    files = {path: new for path, _, new in changes}
    commit = store.commit(work.base, files, kept_message(ref, task, work.result))
    secret = run.policy.holds_secret(work.base, changes)
    if secret and only_pushed:
        return ""
    branch, published = KeptWork(store).keep(ref, commit, push=not secret)
    if not published and only_pushed:
        return ""
    if not published:
        why = "it holds a secret" if secret else "the remote did not take it"
        run.observer.warn(f"The work on {ref} is kept on this machine only, as {branch}: {why}.")
    return branch
