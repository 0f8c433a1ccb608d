"""A private checkout is the agent's clone, or the judge's. It is used again from task to task.

Its own `.git` is a courtesy for whatever runs inside, and is made anew at each reset. nightcrew never runs
git on it, so hooks or config planted there never run: it uses the project's objects and an index of its own.
"""

import logging
import os
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from nightcrew.system.files import remove
from nightcrew.system.git import submodules
from nightcrew.system.git.checkout_files import NEVER_COMMITTED, fill_copies, make_git_dir
from nightcrew.system.git.program import Git, GitError, nul_joined
from nightcrew.system.git.repository import Repository

ANSWERS = ".nightcrew"

_log = logging.getLogger(__name__)

# Their tools notice when a source is gone. Any other ignored file could stand in for one.
_CACHES = (
    ".yarn",
    ".pnpm-store",
    ".dart_tool",
    ".pub-cache",
    "Pods",
    ".gradle",
    "target",
    "__pycache__",
    ".mypy_cache",
    ".ruff_cache",
    ".cache",
)
# Installers leave a package here after its manifest has stopped naming it.
_ENVIRONMENTS = ("node_modules", ".venv", "venv", ".tox", ".nox")
_MANIFEST = re.compile(
    r"(^|/)(pyproject\.toml|setup\.(py|cfg)|tox\.ini|Pipfile|[^/]*requirements.*\.txt"
    r"|(uv|poetry|pdm|Pipfile|yarn|bun)\.lock|package(-lock)?\.json|pnpm-lock\.yaml)$"
)
# These undo settings of the project's that make no sense for a second work tree.
_PLAIN_INDEX = (
    "core.sparseCheckout=false",
    "index.sparse=false",
    "core.splitIndex=false",
    "core.untrackedCache=false",
    "core.ignoreStat=false",
    "core.trustCtime=true",
    "core.checkStat=default",
    "core.safeCrlf=false",
)
# File times come from a coarse clock that lags a little.
_CLOCK_LAG = 0.05


class Checkout:
    """This is a folder that can be set to any commit, and whose files can be read back as a tree."""

    def __init__(self, repository: Repository, path: Path, copies: Mapping[str, Path | bytes], objects: Path) -> None:
        """Describe the checkout at `path`. `objects` is where a git inside it finds the project's objects."""
        self.path = path
        self._repository = repository
        self._copies = copies
        self._objects = objects
        self._private = path.with_name(f".{path.name}")
        self._index = self._private / "index"
        self._submodules: dict[Path, Git] = {}
        self._git = repository.object_git.but(
            *_PLAIN_INDEX,
            f"core.excludesFile={self._private / 'exclude'}",
            cwd=path,
            GIT_DIR=str(repository.git_dir),
            GIT_WORK_TREE=str(path),
            GIT_INDEX_FILE=str(self._index),
        )

    @property
    def is_intact(self) -> bool:
        """This is true while both the files and their index are there."""
        return self.path.is_dir() and self._index.exists()

    def reset(self, commit: str, *, head: str | None = None, only_caches: bool = False) -> None:
        """Make the files those of `commit`. A git inside sees `head` as checked out, and the rest as edits.

        Ignored files stay. With `only_caches`, just those of package managers and compilers do.
        """
        try:
            self._switch(commit, only_caches=only_caches)
        except (GitError, OSError) as error:
            _log.debug("%s is broken, and is made anew: %s", self.path, error)
            remove(self.path)
            remove(self._private)
            self._switch(commit, only_caches=only_caches)
        git_dir = self.path / ".git"
        make_git_dir(git_dir, self._repository, self._objects, head or commit, self._index)
        if head and head != commit:
            self._git.but(GIT_INDEX_FILE=str(git_dir / "index"))("read-tree", "--reset", head)
        self._submodules = submodules.fill(self._repository, commit, self.path, self._private / "submodules")
        fill_copies(self.path, self._copies)

    def snapshot(self) -> str:
        """Store the files as they are now, and return their tree."""
        self._ensure_folders()
        copies = tuple(f"{name}/" for name in self._copies)
        paths = {path for path in self._differing_files() if not f"{path}/".startswith(copies)}
        present = {path for path in paths if self._is_file(path)}
        gone = paths - present
        if gone:
            self._git("update-index", "--force-remove", "-z", "--stdin", stdin=nul_joined(sorted(gone)))
        if present:
            self._git("update-index", "--add", "--replace", "-z", "--stdin", stdin=nul_joined(sorted(present)))
        return self._git("write-tree").text

    def edited_submodules(self) -> list[str]:
        """Return the submodules whose tracked files were edited. No snapshot holds those edits."""
        edited = []
        for folder, git in self._submodules.items():
            if folder.is_dir() and git("ls-files", "--modified").text:
                edited.append(str(folder.relative_to(self.path)))
        return edited

    def answer(self, name: str, limit: int) -> bytes | None:
        """Return up to `limit` bytes of a file that the agent answered in. A link or a pipe is no answer."""
        path = self.path / ANSWERS / name
        if not self._is_file(f"{ANSWERS}/{name}") or path.is_symlink():
            return None
        with path.open("rb") as file:
            return file.read(limit)

    def _differing_files(self) -> list[str]:
        """Return the paths that are new, changed or gone, without the ignored ones."""
        while True:
            paths = self._git("ls-files", "-z", "--modified", "--others", "--exclude-standard").fields
            # Git lists a nested repository as its folder, and would record a pointer instead of the files.
            nested = [path for path in paths if path.endswith("/") and (self.path / path / ".git").exists()]
            if not nested:
                return paths
            for path in nested:
                remove(self.path / path / ".git")

    def _is_file(self, name: str) -> bool:
        """Say whether git could store what is at this path: a file or a link, with no link above it."""
        path = self.path / name
        is_behind_link = os.path.realpath(path.parent) != str(self.path.resolve() / Path(name).parent)
        return not is_behind_link and (path.is_symlink() or path.is_file())

    def _ensure_folders(self) -> None:
        """Repair whatever a command or a crash did to the folder and to nightcrew's files beside it."""
        if self.path.is_symlink() or self.path.is_file():
            self.path.unlink()
        self.path.mkdir(parents=True, exist_ok=True)
        self._private.mkdir(exist_ok=True)
        (self._private / "index.lock").unlink(missing_ok=True)
        exclude = self._private / "exclude"
        # It is not written needlessly, since a snapshot must be tried even on a full disk.
        if not exclude.is_file() or exclude.read_bytes() != NEVER_COMMITTED.encode():
            remove(exclude)
            exclude.write_text(NEVER_COMMITTED)

    def _switch(self, commit: str, *, only_caches: bool) -> None:
        """Make the tracked files those of `commit`, and remove the others that may not stay."""
        self._ensure_folders()
        remove(self.path / ".git")
        remove(self.path / ANSWERS)
        if not self._index.exists() and not any(self.path.iterdir()):
            self._git("read-tree", "--reset", "-u", commit)
            (self._private / "clock").touch()
            return
        started = time.time() - _CLOCK_LAG
        changed = self._git("diff-index", "--name-only", "-z", "--no-renames", commit, "--").fields
        kept = _CACHES if self._manifest_differs(commit, changed) else _CACHES + _ENVIRONMENTS
        self._git("read-tree", "--reset", "-u", commit)
        if any(path.endswith(".gitattributes") for path in changed):
            # It decides the line endings of files that have not changed.
            self._index.unlink()
            self._git("read-tree", "--reset", "-u", commit)
        self._git("clean", "-ffdq")
        if only_caches:
            self._git("clean", "-ffdqx", *(f"--exclude={name}/" for name in kept))
        if changed:
            self._date_apart(changed, started)

    def _manifest_differs(self, commit: str, changed: list[str]) -> bool:
        """Compare the manifests among the changed files by content, since installers rewrite them as they were."""
        manifests = [path for path in changed if _MANIFEST.search(path)]
        return bool(manifests and self._git("diff-index", "--patch", commit, "--", *manifests).stdout)

    def _date_apart(self, changed: list[str], started: float) -> None:
        """Give each version of a file its own second, since Python's and mypy's caches see only that and the size."""
        clock = self._private / "clock"
        last_second = int(clock.stat().st_mtime) if clock.exists() else 0
        clock.touch()
        if int(started) > last_second:
            return
        second = max(last_second + 1, int(time.time()))
        for path in (clock, *(self.path / name for name in changed)):
            # The change may have been to delete it.
            with suppress(FileNotFoundError, NotADirectoryError):
                os.utime(path, (second, second), follow_symlinks=False)
