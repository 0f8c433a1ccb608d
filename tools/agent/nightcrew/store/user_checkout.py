"""The person's own checkout: finding their edits to state, and bringing it forward without harming any."""

import json
import time
from collections.abc import Mapping
from pathlib import Path

from nightcrew.model import layout
from nightcrew.model.text import one_line
from nightcrew.system.files import write_atomically
from nightcrew.system.git.program import nul_joined
from nightcrew.system.git.repository import Repository
from nightcrew.system.git.trees import LINK, SUBMODULE, Change

_LOCK_WAIT_SECONDS = 3


class UserCheckout:
    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self._adopted_file = repository.git_dir / "nightcrew" / "adopted.json"
        self._journal = repository.git_dir / "nightcrew" / "fast-forward.json"

    def uncommitted_state(self) -> dict[str, str]:
        """The state files that differ from HEAD and are not adopted yet, with their blob ids."""
        adopted = self.adopted()
        return {path: blob for path, blob in self._dirty_state().items() if adopted.get(path) != blob}

    def _dirty_state(self) -> dict[str, str]:
        if not (self.repository.root / layout.FOLDER).is_dir():
            return {}
        options = ("--porcelain", "-z", "--no-renames", "--untracked-files=all")
        listed = (line[3:] for line in self.repository.git("status", *options, "--", layout.FOLDER).fields)
        return self._blob_ids([path for path in listed if layout.is_state(path)])

    def adopted(self) -> dict[str, str]:
        """Uncommitted state files whose content is safe in the branch's history, with their blob ids."""
        return dict(json.loads(self._adopted_file.read_bytes())) if self._adopted_file.exists() else {}

    def remember_adopted(self, blobs: Mapping[str, str]) -> None:
        write_atomically(self._adopted_file, json.dumps({**self.adopted(), **blobs}))

    def fast_forward(self, target: str) -> str:
        """Move the checked-out branch to `target`. Returns why git would not, or nothing."""
        repository = self.repository
        head = repository.resolve("HEAD")
        if head == target:
            return ""
        if head is None or not repository.is_ancestor(head, target):
            return "it has commits that the branch's tip lacks"
        write_atomically(self._journal, json.dumps({"from": head, "to": target}))
        merge = repository.git.but("merge.autoStash=false", "merge.verifySignatures=false")
        command = ("merge", "--quiet", "--ff-only", "--no-overwrite-ignore", "--no-squash", target)
        reply = merge.attempt(*command)
        if not reply.ok and self._stage_adopted(target):
            reply = merge.attempt(*command)
        self._journal.unlink()
        if reply.ok:
            self._adopted_file.unlink(missing_ok=True)
        return "" if reply.ok else one_line(reply.stderr.removeprefix("error: ").partition("\nPlease")[0], 300)

    def is_mid_fast_forward(self) -> bool:
        return self._journal.exists()

    def finish_fast_forward(self) -> None:
        """Finish one that was killed. Until then, the files it wrote look like a person's edits."""
        if not self._journal.exists():
            return
        journal = json.loads(self._journal.read_bytes())
        self._clear_locks()
        if self.repository.resolve("HEAD") == journal["from"]:
            changes = self.repository.changes(journal["from"], journal["to"])
            self._stage(journal["to"], self._already_written(changes))
            self.fast_forward(journal["to"])
        self._journal.unlink(missing_ok=True)

    def _already_written(self, changes: list[Change]) -> list[str]:
        plain = [change for change in changes if change.new and change.new.mode not in (LINK, SUBMODULE)]
        blobs = self._blob_ids([change.path for change in plain])
        done = [path for path, _, new in plain if new and blobs.get(path) == new.id]
        # Git removes a file and then writes it, so a kill can leave one missing or empty.
        cut_short = [path for path, _, _ in plain if path not in blobs or not self._file(path).stat().st_size]
        return done + [path for path in cut_short if path in blobs or not self._file(path).exists()]

    def _clear_locks(self) -> None:
        """Remove the locks that the killed git left. Those made at another time are someone else's."""
        git_dir, started = self.repository.git_dir, self._journal.stat().st_mtime
        branch_lock = self.repository.common_dir / f"refs/heads/{self.repository.current_branch()}.lock"
        locks = [*(git_dir / f"{name}.lock" for name in ("index", "HEAD", "ORIG_HEAD")), branch_lock]
        # Git outlives a nightcrew that was killed alone, and may still be at work.
        deadline = time.monotonic() + _LOCK_WAIT_SECONDS
        while any(lock.exists() for lock in locks) and time.monotonic() < deadline:
            time.sleep(0.05)
        for lock in locks:
            if lock.exists() and -1 <= lock.stat().st_mtime - started <= 60:
                lock.unlink()

    def _stage_adopted(self, target: str) -> bool:
        """Git will not fast-forward over a dirty file, even an identical one, until it is staged."""
        adopted, dirty = self.adopted(), self._dirty_state()
        at_target = {path: entry.id for path, entry in self.repository.entries(target, layout.FOLDER).items()}
        safe = [p for p, blob in dirty.items() if p in at_target and blob in (adopted.get(p), at_target[p])]
        staged = self._stage(target, safe)
        if staged:
            self.remember_adopted({path: at_target[path] for path in safe if path in adopted})
        return staged

    def _stage(self, commit: str, paths: list[str]) -> bool:
        options = ("--quiet", "--pathspec-from-file=-", "--pathspec-file-nul")
        return bool(paths) and self.repository.git.attempt("checkout", *options, commit, stdin=nul_joined(paths)).ok

    def _blob_ids(self, paths: list[str]) -> dict[str, str]:
        files = [path for path in paths if self._file(path).is_file() and not self._file(path).is_symlink()]
        batches = (files[start : start + 500] for start in range(0, len(files), 500))
        ids = [i for batch in batches for i in self.repository.git("hash-object", "-w", "--", *batch).text.split()]
        return dict(zip(files, ids, strict=True))

    def _file(self, path: str) -> Path:
        return self.repository.root / path


def checkout_of(repository: Repository, branch: str) -> UserCheckout | None:
    """The work tree in which a branch is checked out."""
    for record in repository.git("worktree", "list", "--porcelain").text.split("\n\n"):
        lines = record.split("\n")
        folder = Path(lines[0].removeprefix("worktree "))
        if f"branch refs/heads/{branch}" in lines and folder.is_dir():
            here = folder.resolve() == repository.root
            return UserCheckout(repository if here else Repository.around(folder, repository.git.env))
    return None
