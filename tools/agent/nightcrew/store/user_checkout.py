"""This module finds a person's edits to state in their own checkout, and brings it forward without harming any."""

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
_LOCK_POLL_SECONDS = 0.05
# A lock is ours if it was made between these many seconds after the journal. File times can be a second off.
_EARLIEST_OWN_LOCK = -1
_LATEST_OWN_LOCK = 60
# This many paths fit on any command line.
_PATHS_PER_COMMAND = 500


class UserCheckout:
    """This is a work tree of the person's, in which they may have uncommitted edits.

    An edit to a state file is "adopted" once nightcrew has committed it to the branch. Only then may it be replaced.
    """

    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self._adopted_file = repository.git_dir / "nightcrew" / "adopted.json"
        self._journal = repository.git_dir / "nightcrew" / "fast-forward.json"
        """This file exists while a fast-forward is under way, and says from which commit to which."""

    def uncommitted_state(self) -> dict[str, str]:
        """Return the state files that differ from HEAD and are not adopted yet, with their blob ids."""
        adopted = self.adopted()
        return {path: blob for path, blob in self._dirty_state().items() if adopted.get(path) != blob}

    def _dirty_state(self) -> dict[str, str]:
        """Return the state files that differ from HEAD, with their blob ids."""
        if not (self.repository.root / layout.FOLDER).is_dir():
            return {}
        options = ("--porcelain", "-z", "--no-renames", "--untracked-files=all")
        status = self.repository.git("status", *options, "--", layout.FOLDER)
        # Each path follows two letters and a space.
        paths = [line[3:] for line in status.fields]
        return self._blob_ids([path for path in paths if layout.is_state(path)])

    def adopted(self) -> dict[str, str]:
        """Return the uncommitted state files whose content is safe in the branch's history, with their blob ids."""
        if not self._adopted_file.exists():
            return {}
        return dict(json.loads(self._adopted_file.read_bytes()))

    def remember_adopted(self, blobs: Mapping[str, str]) -> None:
        """Note that these contents, given as blob ids by path, are safe in the branch's history."""
        write_atomically(self._adopted_file, json.dumps({**self.adopted(), **blobs}))

    def fast_forward(self, target: str) -> str:
        """Move the checked-out branch to `target`. Return why git would not, or an empty string if it is there."""
        repository = self.repository
        head = repository.resolve("HEAD")
        if head == target:
            return ""
        if head is None or not repository.is_ancestor(head, target):
            return "it has commits that the branch's tip lacks"
        write_atomically(self._journal, json.dumps({"from": head, "to": target}))
        git = repository.git.but("merge.autoStash=false", "merge.verifySignatures=false")
        command = ("merge", "--quiet", "--ff-only", "--no-overwrite-ignore", "--no-squash", target)
        reply = git.attempt(*command)
        if not reply.ok and self._stage_adopted(target):
            reply = git.attempt(*command)
        self._journal.unlink()
        if not reply.ok:
            # Git ends with advice, "Please commit your changes or stash them", which is left out.
            reason = reply.stderr.removeprefix("error: ").partition("\nPlease")[0]
            return one_line(reason, limit=300)
        self._adopted_file.unlink(missing_ok=True)
        return ""

    def is_mid_fast_forward(self) -> bool:
        """Say whether a fast-forward was begun and has not ended."""
        return self._journal.exists()

    def finish_fast_forward(self) -> None:
        """Finish a fast-forward that was killed. Until then, the files that it wrote look like a person's edits."""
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
        """Return the paths of the ordinary files that the killed git had written, or had begun to."""
        new_blobs = {path: new.id for path, _, new in changes if new and new.mode not in (LINK, SUBMODULE)}
        on_disk = self._blob_ids(list(new_blobs))
        written = []
        for path, blob in new_blobs.items():
            file = self._file(path)
            # Git removes a file and then writes it, so a kill can leave one missing or empty.
            is_empty = path in on_disk and file.stat().st_size == 0
            if on_disk.get(path) == blob or is_empty or not file.exists():
                written.append(path)
        return written

    def _clear_locks(self) -> None:
        """Remove the locks that the killed git left. Those made at another time are someone else's."""
        repository = self.repository
        started = self._journal.stat().st_mtime
        locks = [
            repository.git_dir / "index.lock",
            repository.git_dir / "HEAD.lock",
            repository.git_dir / "ORIG_HEAD.lock",
            repository.common_dir / f"refs/heads/{repository.current_branch()}.lock",
        ]
        # Git outlives a nightcrew that was killed alone, and may still be at work.
        deadline = time.monotonic() + _LOCK_WAIT_SECONDS
        while any(lock.exists() for lock in locks) and time.monotonic() < deadline:
            time.sleep(_LOCK_POLL_SECONDS)
        for lock in locks:
            if lock.exists() and _EARLIEST_OWN_LOCK <= lock.stat().st_mtime - started <= _LATEST_OWN_LOCK:
                lock.unlink()

    def _stage_adopted(self, target: str) -> bool:
        """Stage the target's version of each dirty state file whose content is safe, and say whether any was staged.

        Git will not fast-forward over a dirty file, even an identical one, until it is staged.
        """
        adopted = self.adopted()
        at_target = {path: entry.id for path, entry in self.repository.entries(target, layout.FOLDER).items()}
        safe = []
        for path, blob in self._dirty_state().items():
            if path in at_target and blob in (adopted.get(path), at_target[path]):
                safe.append(path)
        if not self._stage(target, safe):
            return False
        self.remember_adopted({path: at_target[path] for path in safe if path in adopted})
        return True

    def _stage(self, commit: str, paths: list[str]) -> bool:
        """Put a commit's version of these files into the index and the work tree, and say whether that was done."""
        if not paths:
            return False
        options = ("--quiet", "--pathspec-from-file=-", "--pathspec-file-nul")
        return self.repository.git.attempt("checkout", *options, commit, stdin=nul_joined(paths)).ok

    def _blob_ids(self, paths: list[str]) -> dict[str, str]:
        """Store as blobs those of these paths that are ordinary files, and return their ids by path."""
        files = [path for path in paths if self._file(path).is_file() and not self._file(path).is_symlink()]
        ids: list[str] = []
        for start in range(0, len(files), _PATHS_PER_COMMAND):
            batch = files[start : start + _PATHS_PER_COMMAND]
            ids += self.repository.git("hash-object", "-w", "--", *batch).text.split()
        return dict(zip(files, ids, strict=True))

    def _file(self, path: str) -> Path:
        return self.repository.root / path


def checkout_of(repository: Repository, branch: str) -> UserCheckout | None:
    """Return the work tree in which a branch is checked out, if there is one."""
    for worktree in repository.git("worktree", "list", "--porcelain").text.split("\n\n"):
        lines = worktree.split("\n")
        folder = Path(lines[0].removeprefix("worktree "))
        if f"branch refs/heads/{branch}" in lines and folder.is_dir():
            if folder.resolve() == repository.root:
                return UserCheckout(repository)
            return UserCheckout(Repository.around(folder, repository.git.env))
    return None
