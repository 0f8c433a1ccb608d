"""A checkout that knows which tree its index holds can spare git most of a reset, and part of a snapshot."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from nightcrew.system.git.program import Git, nul_joined
from nightcrew.system.git.trees import Change

# Git compares each path that it is given with each file, so naming more than these saves nothing.
_MOST_NAMED = 100


class KnownIndex:
    """This remembers the tree of an index file, for as long as nothing else writes to that file."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._tree: str | None = None
        self._stamp_then: tuple[int, ...] = ()

    @property
    def tree(self) -> str | None:
        """This is the tree that the index holds, or None if that is not known."""
        return self._tree if self._stamp() == self._stamp_then else None

    def remember(self, tree: str) -> None:
        """Note that the index, as it is now, holds this tree."""
        self._tree = tree
        self._stamp_then = self._stamp()

    def _stamp(self) -> tuple[int, ...]:
        if not self._path.exists():
            return ()
        status = self._path.stat()
        return status.st_ino, status.st_size, status.st_ctime_ns


@dataclass(frozen=True)
class SmallReset:
    """This is a reset that only has to write a few files. `git read-tree` would look at all of them again."""

    changed: list[str]
    has_untracked: bool
    """The checkout has files that its index lacks, ignored ones included."""

    @classmethod
    def plan(cls, git: Git, changes: list[Change]) -> Self | None:
        """Return the reset that makes these changes to the index and undoes all edits, or None if it is not small."""
        # A file that goes must go first, since another may take its name. Only `read-tree` sees to that.
        if any(change.new is None for change in changes):
            return None
        listed = git("ls-files", "-z", "-t", "--modified", "--others", "--directory").fields
        edited = [line[2:] for line in listed if not line.startswith("?")]
        untracked = [line[2:] for line in listed if line.startswith("?")]
        changed = sorted({*edited, *(change.path for change in changes)})
        # `ls-files` looks through a link that has taken a folder's place, and may find the files there unchanged.
        has_link = any(os.path.islink(git.cwd / path) for path in untracked)  # noqa: PTH114
        if has_link or len(changed) > _MOST_NAMED:
            return None
        return cls(changed, has_untracked=bool(untracked))

    def write_files(self, git: Git, commit: str) -> None:
        """Put the commit's version of the changed files into the index and the checkout."""
        if self.changed:
            options = ("--staged", "--worktree", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul")
            git("restore", f"--source={commit}", *options, stdin=nul_joined(self.changed))
