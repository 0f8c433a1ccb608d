"""Work that has not landed is kept on a branch, for people and for later runs."""

import logging
from collections.abc import Collection, Mapping
from typing import NamedTuple

from nightcrew.errors import NightcrewError, TryLater
from nightcrew.model import layout
from nightcrew.model.commit_messages import result_in, wording_in
from nightcrew.model.task import TaskRef
from nightcrew.model.text import listed
from nightcrew.model.work import Work
from nightcrew.store.store import Store

_PREFIX = f"{layout.WORK_BRANCHES}/"
_FETCH_DEPTH = 20
_PUSH_TRIES = 5
_BRANCHES_IN_ONE_PUSH = 200

_log = logging.getLogger(__name__)


class KeptBranch(NamedTuple):
    """This is a branch that was made for kept work."""

    name: str
    is_published: bool
    """This is true if the branch is where the tip is: on the remote, if there is one."""


class KeptWork:
    """This makes, reads and deletes the branches under `nightcrew/work/`. Each is named after its commit."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._repository = store.repository
        self._remote = store.upstream.remote

    def keep(self, ref: TaskRef, commit: str, *, push: bool) -> KeptBranch:
        """Put a commit on a new branch. If that is not pushed, it is a local one."""
        branch = f"{_PREFIX}{ref.slug}/{commit[:10]}"
        with self._store.handed_over([commit], self._store.last_known_tip()):
            if push and self._push({branch: commit}):
                return KeptBranch(branch, is_published=True)
            self._repository.git("update-ref", f"refs/heads/{branch}", commit)
        return KeptBranch(branch, is_published=self._remote is None)

    def on_branch(self, branch: str) -> Work | None:
        """Return the work on a kept branch, with what a person has put on top. It is fetched if need be."""
        if not branch.startswith(_PREFIX):
            return None
        tip = self._repository.resolve(f"refs/heads/{branch}")
        if tip is None and self._remote:
            tip = self._remote.fetch(branch, depth=_FETCH_DEPTH)
        if tip is None:
            return None
        kept = self._repository.resolve(_commit_in_name(branch))
        if kept is None or not self._repository.is_ancestor(kept, tip):
            return None
        base = self._repository.resolve(f"{kept}^")
        message = self._repository.message(kept)
        return Work(base, tip, result_in(message), wording_in(message)) if base else None

    def untouched(self) -> set[str]:
        """Return the kept branches, here and on the remote, on which no person has put more."""
        layout_option = "--format=%(objectname) %(refname:lstrip=2)"
        local = self._repository.git("for-each-ref", layout_option, f"refs/heads/{_PREFIX}").text
        branches = [line.split() for line in local.splitlines()]
        if self._remote:
            branches += self._remote.branches(_PREFIX)
        touched = {name for tip, name in branches if not tip.startswith(_commit_in_name(name))}
        return {name for _, name in branches} - touched

    def delete(self, branches: Collection[str]) -> None:
        """Delete kept branches, here and on the remote."""
        ordered = sorted(branches)
        for start in range(0, len(ordered), _BRANCHES_IN_ONE_PUSH):
            batch = ordered[start : start + _BRANCHES_IN_ONE_PUSH]
            if self._remote and not self._push(dict.fromkeys(batch, "")):
                advice = "Try `git push --delete` to see why."
                raise TryLater(f"{self._remote.name} did not delete {listed(batch, 3)}.", advice=advice)
            # Unlike update-ref, this leaves a branch that a person has checked out.
            self._repository.git.attempt("branch", "--delete", "--force", "--", *batch)

    def _push(self, commits: Mapping[str, str]) -> bool:
        """Push branches, and say whether that worked. It does no harm to repeat such a push."""
        if self._remote is None:
            return False
        shutdown = self._repository.git.shutdown
        for failures in range(_PUSH_TRIES):
            if shutdown.is_overdue:
                break
            shutdown.sleep(0.2 * failures)
            try:
                if self._remote.push(commits):
                    return True
            except NightcrewError as error:
                _log.debug("The push of %s was refused: %s", listed(commits, 3), error)
                break
        return False


def _commit_in_name(branch: str) -> str:
    return branch.rpartition("/")[2]
