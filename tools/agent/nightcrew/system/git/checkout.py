"""A private, reusable checkout: the agent's clone, or the judge's.

Its own `.git` is a courtesy for whatever runs inside, and is made anew at each reset. nightcrew never runs
git on it, so hooks or config planted there never run: it uses the project's objects and an index of its own.
"""

import os
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal

from nightcrew.system.files import remove
from nightcrew.system.git import submodules
from nightcrew.system.git.checkout_files import NEVER_COMMITTED, fill_copies, make_git_dir, point
from nightcrew.system.git.program import Git, GitError, nul_joined
from nightcrew.system.git.repository import Repository
from nightcrew.system.git.trees import SUBMODULE, Change

ANSWERS = ".nightcrew"

# Installers leave a package here after its manifest has stopped naming it.
_ENVIRONMENTS = ("node_modules", ".venv", "venv", ".tox", ".nox")
_MANIFEST = re.compile(
    r"(^|/)(pyproject\.toml|setup\.(py|cfg)|tox\.ini|Pipfile|[^/]*requirements.*\.txt"
    r"|(uv|poetry|pdm|Pipfile|yarn|bun)\.lock|package(-lock)?\.json|pnpm-lock\.yaml)$"
)
# Their tools notice when a source is gone. Any other ignored file could stand in for one.
_CACHES = (
    *(".yarn", ".pnpm-store", ".dart_tool", ".pub-cache", "Pods", ".gradle", "target"),
    *("__pycache__", ".mypy_cache", ".ruff_cache", ".cache"),
)
# Git compares each named path with each file.
_FEW = 100
# The project's settings that make no sense for a second work tree.
_PLAIN_INDEX = (
    *(
        "core.sparseCheckout=false",
        "index.sparse=false",
        "core.splitIndex=false",
        "core.untrackedCache=false",
    ),
    *("core.ignoreStat=false", "core.trustCtime=true", "core.checkStat=default", "core.safeCrlf=false"),
)


class Checkout:
    def __init__(self, repository: Repository, path: Path, copies: Mapping[str, Path | bytes], objects: Path) -> None:
        """`objects` is where git inside finds the project's."""
        self.path, self._objects = path, objects
        self._repository, self._copies = repository, copies
        self._private = path.with_name(f".{path.name}")
        self._index = self._private / "index"
        self._submodules: dict[Path, Git] = {}
        self._indexed = ""
        """The tree that the index holds."""
        self._state: Literal["lent", "seen", "ready"] = "lent"
        """A command may have changed it; a snapshot has been taken since; or it has been reset ahead of time."""
        self._git = repository.git.but(
            *_PLAIN_INDEX,
            f"core.excludesFile={self._private / 'exclude'}",
            cwd=path,
            GIT_DIR=str(repository.git_dir),
            GIT_WORK_TREE=str(path),
            GIT_INDEX_FILE=str(self._index),
        )

    def reset(self, commit: str, *, head: str | None = None, only_caches: bool = False) -> None:
        """Make the files those of `commit`. Git inside sees `head` as checked out.

        Ignored files stay; with `only_caches`, just those of package managers and compilers.
        """
        try:
            self._switch(commit, only_caches=only_caches)
        except (GitError, OSError):
            self.wipe()
            self._switch(commit, only_caches=only_caches)
        if not (git_dir := self.path / ".git").exists():
            make_git_dir(git_dir, self._repository, self._objects, commit)
        point(git_dir, head or commit, self._index)
        if head not in (None, commit):
            self._git.but(GIT_INDEX_FILE=str(git_dir / "index"))("read-tree", "--reset", str(head))
        self._submodules = submodules.fill(self._repository, commit, self.path, self._private / "submodules")
        fill_copies(self.path, self._copies)

    def reset_ahead(self, likely: str, *, only_caches: bool = False) -> None:
        """Leave the next reset only the difference to do. No command may run between the two."""
        self._state = "seen" if self._state == "ready" else self._state
        self.reset(likely, only_caches=only_caches)
        self._state = "ready"

    def lend(self) -> Path:
        """The folder, for a command that may change it."""
        self._state = "lent"
        return self.path

    @property
    def is_intact(self) -> bool:
        return self.path.is_dir() and self._index.exists()

    def wipe(self) -> None:
        self._indexed, self._state = "", "lent"
        remove(self.path)
        remove(self._private)

    def snapshot(self) -> str:
        """The files as they are, as a tree."""
        self._ensure_folders()
        before, self._indexed = self._indexed if self.is_intact else "", ""
        self._indexed, self._state = self._add_all(before) or self._add_one_by_one(), "seen"
        return self._indexed

    def edited_submodules(self) -> list[str]:
        """Edits to their tracked files are in no snapshot."""
        present = ((folder, git) for folder, git in self._submodules.items() if folder.is_dir())
        return [str(folder.relative_to(self.path)) for folder, git in present if git("ls-files", "--modified").text]

    def answer(self, name: str, limit: int) -> bytes | None:
        """Up to `limit` bytes of a file that the agent answered in. A link or a pipe is no answer."""
        if not self._is_file(f"{ANSWERS}/{name}") or (self.path / ANSWERS / name).is_symlink():
            return None
        with (self.path / ANSWERS / name).open("rb") as file:
            return file.read(limit)

    def _add_all(self, before: str) -> str:
        """The quick way, where there is nothing to leave out."""
        if not before or self._copies or self._submodules:
            return ""
        added = self._git.attempt("add", "--all", "--verbose")
        tree = self._git("write-tree").text if added.stdout or not added.ok else before
        changes = self._repository.changes(before, tree)
        if pointers := [path for path, _, new in changes if new and new.mode == SUBMODULE]:
            self._git("update-index", "--force-remove", "-z", "--stdin", stdin=nul_joined(pointers))
        return tree if added.ok and not pointers else ""

    def _add_one_by_one(self) -> str:
        found = self._differing()
        # Git lists a nested repository as its folder, and would record a pointer instead of the files.
        while nested := [path for path in found if path.endswith("/") and (self.path / path / ".git").exists()]:
            for path in nested:
                remove(self.path / path / ".git")
            found = self._differing()
        copies = tuple(f"{name}/" for name in self._copies)
        paths = [path for path in found if not f"{path}/".startswith(copies)]
        gone = [path for path in paths if not self._is_file(path)]
        if gone:
            self._git("update-index", "--force-remove", "-z", "--stdin", stdin=nul_joined(gone))
        if present := sorted(set(paths) - set(gone)):
            self._git("update-index", "--add", "--replace", "-z", "--stdin", stdin=nul_joined(present))
        return self._git("write-tree").text

    def _differing(self) -> list[str]:
        return self._git("ls-files", "-z", "--modified", "--others", "--exclude-standard").fields

    def _is_file(self, name: str) -> bool:
        path = self.path / name
        behind_a_link = os.path.realpath(path.parent) != str(self.path.resolve() / Path(name).parent)
        return not behind_a_link and (path.is_symlink() or path.is_file())

    def _ensure_folders(self) -> None:
        if self.path.is_symlink() or self.path.is_file():
            self.path.unlink()
        self.path.mkdir(parents=True, exist_ok=True)
        self._private.mkdir(exist_ok=True)
        (self._private / "index.lock").unlink(missing_ok=True)
        if not (exclude := self._private / "exclude").is_file() or exclude.read_bytes() != NEVER_COMMITTED.encode():
            remove(exclude)
            exclude.write_text(NEVER_COMMITTED)

    def _switch(self, commit: str, *, only_caches: bool) -> None:
        known = self._indexed if self._state != "lent" and self.is_intact else ""
        ready, self._indexed, self._state = known and self._state == "ready", "", "lent"
        if not ready:
            self._ensure_folders()
            remove(self.path / ".git")
            remove(self.path / ANSWERS)
        # File times come from a coarse clock that lags a little.
        started = time.time() - 0.05
        changes = self._repository.changes(known, commit) if known else []
        changed = [change.path for change in changes]
        quick = known and _are_few_and_plain(changes) and (ready or self._tidy(only_caches=only_caches))
        if not (quick and self._restore(commit, changed)):
            changed += self._switch_all(commit, changed, only_caches=only_caches)
        if only_caches and any(map(_MANIFEST.search, changed)):
            self._sweep(*_CACHES)
        self._date_apart(changed, started)
        self._indexed = self._repository.tree(commit)

    def _switch_all(self, commit: str, expected: list[str], *, only_caches: bool) -> list[str]:
        """Returns the files that differed."""
        if not self._index.exists() and not any(self.path.iterdir()):
            self._git("read-tree", "--reset", "-u", commit)
            (self._private / "clock").touch()
            return []
        changed = self._git("diff-index", "--name-only", "-z", "--no-renames", commit, "--").fields
        self._git("read-tree", "--reset", "-u", commit)
        if any(path.endswith(".gitattributes") for path in expected + changed):
            # It decides the line endings of files that have not changed.
            self._index.unlink()
            self._git("read-tree", "--reset", "-u", commit)
        self._git("clean", "-ffdq")
        if only_caches:
            self._sweep(*_CACHES, *_ENVIRONMENTS)
        return changed

    def _tidy(self, *, only_caches: bool) -> bool:
        """Returns whether the tracked files are as the last snapshot left them. An agent could have reached over."""
        if not only_caches:
            return self._git.attempt("clean", "-ffdq").ok
        with self._git.start("diff-files", "--quiet", "--patch") as check:
            self._sweep(*_CACHES, *_ENVIRONMENTS)
            check.communicate()
        return check.returncode == 0

    def _sweep(self, *kept: str) -> None:
        self._git("clean", "-ffdqx", *(f"--exclude={name}/" for name in kept))

    def _restore(self, commit: str, paths: list[str]) -> bool:
        options = ("--staged", "--worktree", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul")
        return not paths or self._git.attempt("restore", f"--source={commit}", *options, stdin=nul_joined(paths)).ok

    def _date_apart(self, changed: list[str], started: float) -> None:
        """Give each version of a file its own second: Python's and mypy's caches see only that and the size."""
        clock = self._private / "clock"
        previous = int(clock.stat().st_mtime) if clock.exists() else 0
        if not changed:
            return
        clock.touch()
        if int(started) <= previous:
            second = max(previous + 1, int(time.time()))
            for path in (clock, *(self.path / name for name in changed)):
                with suppress(OSError):
                    os.utime(path, (second, second), follow_symlinks=False)


def _are_few_and_plain(changes: list[Change]) -> bool:
    modes = {entry.mode for _, *entries in changes for entry in entries if entry}
    # On macOS, `restore` would delete a file whose name changed only in its case.
    paths = {change.path.casefold() for change in changes}
    settings = any(path.endswith((".gitignore", ".gitattributes")) for path in paths)
    return len(paths) == len(changes) <= _FEW and SUBMODULE not in modes and not settings
