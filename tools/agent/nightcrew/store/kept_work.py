"""Work that has not landed: on a branch, for people and for later runs."""

from collections.abc import Collection

from nightcrew.errors import NightcrewError, TryLater
from nightcrew.model import layout
from nightcrew.model.task import TaskRef
from nightcrew.model.text import listed
from nightcrew.model.work import Work, result_in
from nightcrew.store.store import Store

_DEPTH = 20


class KeptWork:
    def __init__(self, store: Store) -> None:
        self._repository, self._remote = store.repository, store.upstream.remote

    def keep(self, ref: TaskRef, commit: str, *, push: bool) -> tuple[str, bool]:
        """Put a commit on a new branch. Returns its name, and whether it is where the tip is."""
        branch = f"{layout.WORK_BRANCHES}/{ref.slug}/{commit[:10]}"
        try:
            pushed = bool(push and self._remote and self._remote.push({branch: commit}))
        except NightcrewError:
            pushed = False
        if not pushed:
            self._repository.git("update-ref", f"refs/heads/{branch}", commit)
        return branch, pushed or self._remote is None

    def on_branch(self, branch: str) -> Work | None:
        if not branch.startswith(f"{layout.WORK_BRANCHES}/"):
            return None
        commit = self._repository.resolve(f"refs/heads/{branch}")
        commit = commit or (self._remote.fetch(branch, depth=_DEPTH) if self._remote else None)
        # The branch is named after the kept commit. A person may have put more on top.
        kept = self._repository.resolve(branch.rpartition("/")[2]) if commit else None
        if not (commit and kept and self._repository.is_ancestor(kept, commit)):
            return None
        base = self._repository.resolve(f"{kept}^")
        return Work(base, commit, result_in(self._repository.message(kept))) if base else None

    def branches(self) -> set[str]:
        """All of them, here and on the remote."""
        prefix = f"{layout.WORK_BRANCHES}/"
        local = self._repository.git("for-each-ref", "--format=%(refname:lstrip=2)", f"refs/heads/{prefix}")
        return {*local.text.splitlines(), *(self._remote.branches(prefix) if self._remote else ())}

    def delete(self, branches: Collection[str]) -> None:
        ordered = sorted(branches)
        for batch in (ordered[start : start + 200] for start in range(0, len(ordered), 200)):
            if self._remote and not self._remote.push(dict.fromkeys(batch, "")):
                raise TryLater(f"{self._remote.name} did not delete {listed(batch, 3)}. Try again later.")
            # Unlike update-ref, this leaves a branch that a person has checked out.
            self._repository.git.attempt("branch", "--delete", "--force", "--", *batch)
