"""Work that has not landed: on a branch for people and other clones, and on this machine for the next run."""

import json
from pathlib import Path

from nightcrew.errors import NightcrewError
from nightcrew.model import layout
from nightcrew.model.result import Result
from nightcrew.model.state import State
from nightcrew.model.task import CLOSED, TaskRef
from nightcrew.model.work import Work, result_in
from nightcrew.store.store import Store
from nightcrew.system.files import write_atomically

_DEPTH = 20


class KeptWork:
    def __init__(self, store: Store) -> None:
        self._repository, self._remote = store.repository, store.upstream.remote
        self._folder = store.repository.common_dir / "nightcrew" / "finished"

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

    def remember(self, ref: TaskRef, work: Work) -> None:
        """Note work that an agent has finished, so that none does it again if this run is cut short."""
        record = {"task": ref, "base": work.base, "commit": work.commit, "result": work.result.model_dump()}
        write_atomically(self._file(ref), json.dumps(record))

    def forget(self, ref: TaskRef) -> None:
        self._file(ref).unlink(missing_ok=True)

    def finished(self, state: State) -> dict[TaskRef, Work]:
        found = {}
        for path in self._folder.glob("*/*.json"):
            record = json.loads(path.read_bytes())
            ref = TaskRef(*record["task"])
            still_open = ref in state and state[ref].status not in CLOSED
            if still_open and self._repository.resolve(record["commit"]):
                found[ref] = Work(record["base"], record["commit"], Result.model_validate(record["result"]))
            else:
                path.unlink(missing_ok=True)
        return found

    def _file(self, ref: TaskRef) -> Path:
        return self._folder / f"{ref.slug}.json"
