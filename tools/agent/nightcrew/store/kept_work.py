"""Work that has not landed: on a branch, for people and for later runs."""

from collections.abc import Collection, Mapping
from contextlib import suppress

from nightcrew.errors import NightcrewError, TryLater
from nightcrew.model import layout
from nightcrew.model.task import TaskRef
from nightcrew.model.text import listed
from nightcrew.model.work import Work, result_in
from nightcrew.store.store import Store
from nightcrew.system import deadline

_DEPTH = 20
_TRIES = 5


class KeptWork:
    def __init__(self, store: Store) -> None:
        self._repository, self._remote = store.repository, store.upstream.remote

    def keep(self, ref: TaskRef, commit: str, *, push: bool) -> tuple[str, bool]:
        """Put a commit on a new branch. Returns its name, and whether it is where the tip is."""
        branch = f"{layout.WORK_BRANCHES}/{ref.slug}/{commit[:10]}"
        pushed = push and self._push({branch: commit})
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

    def untouched(self) -> set[str]:
        """The branches, here and on the remote, on which no person has put more."""
        prefix, form = f"{layout.WORK_BRANCHES}/", "--format=%(objectname) %(refname:lstrip=2)"
        local = self._repository.git("for-each-ref", form, f"refs/heads/{prefix}").text.splitlines()
        tips = [*(line.split() for line in local), *(self._remote.branches(prefix) if self._remote else ())]
        return {name for _, name in tips} - {name for tip, name in tips if not tip.startswith(name.rpartition("/")[2])}

    def delete(self, branches: Collection[str]) -> None:
        ordered = sorted(branches)
        for batch in (ordered[start : start + 200] for start in range(0, len(ordered), 200)):
            if self._remote and not self._push(dict.fromkeys(batch, "")):
                raise TryLater(
                    f"{self._remote.name} did not delete {listed(batch, 3)}. Try `git push --delete` to see why."
                )
            # Unlike update-ref, this leaves a branch that a person has checked out.
            self._repository.git.attempt("branch", "--delete", "--force", "--", *batch)

    def _push(self, commits: Mapping[str, str]) -> bool:
        """It does no harm to repeat."""
        with suppress(NightcrewError):
            for tries in range(_TRIES):
                if self._remote is None or deadline.is_past():
                    break
                deadline.sleep(0.2 * tries)
                if self._remote.push(commits):
                    return True
        return False
