"""This module reads what commits change, in a form that can be compared and added up whatever surrounds it."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from nightcrew.system.git.repository import Repository

Line = tuple[bytes, bytes]
"""This is a file's name, as a patch gives it, and one of its lines. A mode or a binary content counts as a line."""

_COMMIT_LINE = re.compile(rb"(?m)^([0-9a-f]{40,64})\n")
_FILE_LINE = re.compile(rb"(?m)^diff --git (.*)\n")
_BLOBS = re.compile(rb"(?m)^index (\w+)\.\.(\w+)")
_OLD_MODE = re.compile(rb"(?m)^(?:old|deleted file) (mode \d+)")
_NEW_MODE = re.compile(rb"(?m)^(?:new|new file) (mode \d+)")
_MOST_PATHS = 200
_DIFF_TREE = ("diff-tree", "--stdin", "-r", "--no-renames")


@dataclass(frozen=True)
class Delta:
    """A delta holds the lines that a change adds and removes, without those that it only moves within a file."""

    added: Counter[Line] = field(default_factory=Counter)
    removed: Counter[Line] = field(default_factory=Counter)

    def __add__(self, other: "Delta") -> "Delta":
        added = self.added + other.added
        removed = self.removed + other.removed
        return Delta(added - removed, removed - added)

    @property
    def files(self) -> set[bytes]:
        """The change touches these files."""
        return {file for file, _ in [*self.added, *self.removed]}


def changed_paths(repository: Repository, commits: Iterable[str], leave_out: str) -> dict[str, frozenset[bytes]]:
    """Return the paths that each commit changes outside the folder `leave_out`. Merges are left out."""
    paths = {}
    for commit, text in _diff_tree(repository, commits, leave_out, "--raw").items():
        paths[commit] = frozenset(line.partition(b"\t")[2] for line in text.splitlines())
    return paths


def touching(repository: Repository, commits: list[str], paths: Collection[bytes]) -> list[str]:
    """Return at least those of the commits that change one of these paths. It is quicker than `changed_paths`."""
    # Git has quoted a path with odd characters, and would not find it in that form.
    if len(paths) > _MOST_PATHS or any(path.startswith(b'"') for path in paths):
        return commits
    if not paths:
        return []
    lines = "".join(f"{commit}\n" for commit in commits).encode()
    output = repository.object_git(*_DIFF_TREE, "--raw", "--", *map(os.fsdecode, paths), stdin=lines).stdout
    return [commit.decode() for commit in _COMMIT_LINE.findall(output)]


def deltas(repository: Repository, commits: Iterable[str], leave_out: str) -> dict[str, Delta]:
    """Return what each commit changes outside the folder `leave_out`. "COMMIT BASE" compares it with that base."""
    patches = _diff_tree(repository, commits, leave_out, "--patch", "--unified=0", "--full-index")
    return {commit: _delta(patch) for commit, patch in patches.items()}


def _diff_tree(repository: Repository, commits: Iterable[str], leave_out: str, *options: str) -> dict[str, bytes]:
    """Return git's output for each commit that changes anything."""
    lines = "".join(f"{commit}\n" for commit in commits)
    if not lines:
        return {}
    git = repository.object_git.but(GIT_LITERAL_PATHSPECS="0")
    output = git(*_DIFF_TREE, *options, "--", f":(exclude){leave_out}", stdin=lines.encode()).stdout
    parts = _COMMIT_LINE.split(output)
    return {commit.decode(): text for commit, text in zip(parts[1::2], parts[2::2], strict=True)}


def _delta(patch: bytes) -> Delta:
    added: Counter[Line] = Counter()
    removed: Counter[Line] = Counter()
    parts = _FILE_LINE.split(patch)
    for file, text in zip(parts[1::2], parts[2::2], strict=True):
        header, _, hunks = text.partition(b"\n@@")
        lines = hunks.split(b"\n")
        new = [line[1:] for line in lines if line.startswith(b"+")]
        old = [line[1:] for line in lines if line.startswith(b"-")]
        blobs = _BLOBS.search(header)
        if blobs and sorted(new) == sorted(old):
            # The file is binary or empty, or its lines have only changed places.
            old = [blobs[1]]
            new = [blobs[2]]
        added.update((file, line) for line in new + _NEW_MODE.findall(header))
        removed.update((file, line) for line in old + _OLD_MODE.findall(header))
    return Delta(added - removed, removed - added)
