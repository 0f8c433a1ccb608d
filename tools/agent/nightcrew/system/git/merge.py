"""Moving changes onto a newer commit, file by file. `git merge-tree` would need git 2.38."""

import tempfile
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from nightcrew.system.git.repository import Repository
from nightcrew.system.git.trees import LINK, SUBMODULE, Change, Entry


class Rebased(NamedTuple):
    files: dict[str, Entry | None]
    conflicts: list[str]
    """Text files among these hold conflict markers. The others hold our version."""


def rebase(repository: Repository, ours: Sequence[Change], theirs: Sequence[Change]) -> Rebased:
    """Our changes as they apply after theirs, where both start from the same commit."""
    their_files = {change.path: change.new for change in theirs}
    their_folders = {folder for change in theirs if change.new for folder in _folders(change.path)}
    files, conflicts = {}, []
    for path, base, mine in ours:
        other = their_files.get(path, base)
        clean = not mine or not (path in their_folders or any(map(their_files.get, _folders(path))))
        if other not in (base, mine):
            mine, clean = _merge_file(repository, base, mine, other)
        files[path] = mine
        if not clean:
            conflicts.append(path)
    return Rebased(files, conflicts)


def _folders(path: str) -> list[str]:
    return [str(parent) for parent in PurePosixPath(path).parents]


def _merge_file(
    repository: Repository, base: Entry | None, mine: Entry | None, other: Entry | None
) -> tuple[Entry | None, bool]:
    entries = [entry for entry in (base, mine, other) if entry]
    if not mine or not other or any(entry.mode in (LINK, SUBMODULE) for entry in entries):
        return mine, False
    contents = repository.read(entry.id for entry in entries)
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("mine", "base", "other")]
        for path, entry in zip(paths, (mine, base, other), strict=True):
            path.write_bytes(contents[entry.id] if entry else b"")
        labels = ("-L", "your change", "-L", "base", "-L", "the branch")
        reply = repository.git.attempt("merge-file", "--stdout", *labels, *map(str, paths))
    # The exit code counts the conflicts, up to 127. Above that the file is binary.
    if not 0 <= reply.code <= 127:
        return mine, False
    mode = other.mode if base and base.mode == mine.mode else mine.mode
    return repository.write(reply.stdout, mode), reply.ok
