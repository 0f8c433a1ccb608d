"""Work that does not land is put on a branch of its own, so that nothing that was paid for is lost."""

from collections.abc import Callable

from nightcrew.judge.policy import Policy
from nightcrew.model.task import Task, TaskRef
from nightcrew.model.work import Work
from nightcrew.store.kept_work import KeptWork
from nightcrew.store.store import Store
from nightcrew.system.git.trees import Change


class Keeper:
    """This keeps work without its protected paths and oversized files. Work that holds a secret is never pushed."""

    def __init__(self, store: Store, policy: Policy, warn: Callable[[str], None]) -> None:
        self._store = store
        self._policy = policy
        self._warn = warn

    def has_something_to_keep(self, work: Work) -> bool:
        """Say whether any of the work may be kept."""
        return bool(self._policy.keepable(work))

    def keep(self, ref: TaskRef, task: Task, work: Work) -> str:
        """Put the work on a branch, pushed if it can be, and return its name. That is empty if nothing is kept."""
        changes = self._policy.keepable(work)
        if not changes:
            return ""
        holds_secret = self._policy.holds_secret(work.base, changes)
        branch = KeptWork(self._store).keep(ref, self._commit(ref, task, work, changes), push=not holds_secret)
        if not branch.is_published:
            cause = "it holds a secret" if holds_secret else "the remote did not take it"
            self._warn(f"The work on {ref} is kept on this machine only, as {branch.name}: {cause}.")
        return branch.name

    def push(self, ref: TaskRef, task: Task, work: Work) -> str:
        """Put the work on a branch of the remote, and return its name. That is empty if it did not get there."""
        changes = self._policy.keepable(work)
        if not changes or self._policy.holds_secret(work.base, changes):
            return ""
        branch = KeptWork(self._store).keep(ref, self._commit(ref, task, work, changes), push=True)
        return branch.name if branch.is_published else ""

    def _commit(self, ref: TaskRef, task: Task, work: Work, changes: list[Change]) -> str:
        files = {change.path: change.new for change in changes}
        return self._store.kept_commit(ref, task, work, files)
