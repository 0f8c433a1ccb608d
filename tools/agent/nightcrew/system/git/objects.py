"""This module reads and writes git objects without starting git each time, which costs more than most requests."""

import hashlib
import os
import stat
import tempfile
import threading
import weakref
import zlib
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import IO, Literal, NamedTuple

from nightcrew.system.git.program import Git, GitError
from nightcrew.system.process.trusted import Program

Kind = Literal["blob", "tree", "commit"]

_MOST_CACHED = 128
_LARGEST_CACHED = 2**16


class GitObject(NamedTuple):
    """This is a blob, a tree, a commit or a tag."""

    id: str
    content: bytes


class _ObjectFolder(NamedTuple):
    """This says where and how a repository stores its objects."""

    path: Path
    hash_name: str
    mode: int
    """New files follow these permissions, which a shared repository needs."""


class _CatFile:
    """This is a `git cat-file` that stays running, and answers one request at a time. It starts at the first."""

    def __init__(self, git: Git, option: str) -> None:
        self._git = git.but(GIT_FLUSH="1")
        self._option = option
        self._lock = threading.Lock()
        self._program: Program | None = None

    @contextmanager
    def ask(self, name: str) -> Iterator[tuple[list[bytes], IO[bytes]]]:
        """Yield the words of the answer's first line, and the stream that has its rest."""
        with self._lock:
            program = self._running()
            assert program.stdin and program.stdout and program.stderr
            # A git that has died is noticed below, by its missing answer.
            with suppress(BrokenPipeError):
                os.write(program.stdin.fileno(), os.fsencode(name) + b"\n")
            words = program.stdout.readline().split()
            if not words:
                program.wait()
                complaint = (program.stderr.read() or b"").decode(errors="replace").strip()
                raise GitError("cat-file", complaint or "it gave no answer. `git fsck` may say why.")
            yield words, program.stdout
            # A pipe that nobody reads would fill up with warnings.
            program.stderr.read()

    def _running(self) -> Program:
        if self._program is None or self._program.poll() is not None:
            self._program = self._git.start("cat-file", self._option)
            weakref.finalize(self, _close, self._program)
            assert self._program.stderr
            os.set_blocking(self._program.stderr.fileno(), False)
        return self._program


class Objects:
    """These are the objects of one repository. Threads may share them."""

    def __init__(self, git: Git) -> None:
        self._git = git
        self._contents = _CatFile(git, "--batch")
        self._sizes = _CatFile(git, "--batch-check=%(objectsize)")
        # What a transaction reads is mostly what the last one wrote.
        self._cache: OrderedDict[str, bytes] = OrderedDict()
        self._cache_lock = threading.Lock()

    def read(self, name: str) -> GitObject | None:
        """Return the object that an id or any other name of git's stands for, if there is one."""
        cached = self._cached(name)
        if cached is not None:
            return GitObject(name, cached)
        if "\n" in name:
            return None
        with self._contents.ask(name) as (header, stream):
            # The header ends in the size, or in a word such as "missing".
            if not header[-1].isdigit():
                return None
            content = stream.read(int(header[-1]))
            if not stream.read(1):
                raise GitError("cat-file", f"{name} is cut off")
        object_id = header[0].decode()
        self._remember(object_id, content)
        return GitObject(object_id, content)

    def require(self, name: str) -> GitObject:
        """Return an object that must exist."""
        found = self.read(name)
        if found is None:
            raise GitError("cat-file", f"{name} is missing. `git fsck` may say why.")
        return found

    def size(self, object_id: str) -> int:
        """Return an object's size in bytes, without reading it."""
        cached = self._cached(object_id)
        if cached is not None:
            return len(cached)
        with self._sizes.ask(object_id) as (words, _):
            return int(words[0])

    def write(self, kind: Kind, content: bytes) -> str:
        """Store a loose object, and return its id.

        Git's own ways are too slow: `fast-import` starts a process for each commit, and `hash-object` takes five
        times as long.
        """
        folder = self._folder
        data = b"%s %d\0%s" % (kind.encode(), len(content), content)
        object_id = hashlib.new(folder.hash_name, data, usedforsecurity=False).hexdigest()
        path = folder.path / object_id[:2] / object_id[2:]
        try:
            # Git does the same for an object that exists, so that `git gc` does not take it for old.
            os.utime(path)
        except OSError:
            _create(path, zlib.compress(data, 1), folder.mode)
        self._remember(object_id, content)
        return object_id

    @cached_property
    def _folder(self) -> _ObjectFolder:
        answer = self._git("rev-parse", "--show-object-format", "--git-path", "objects").text
        hash_name, _, relative_path = answer.partition("\n")
        path = self._git.cwd / relative_path
        return _ObjectFolder(path, hash_name, stat.S_IMODE(path.stat().st_mode))

    def _cached(self, object_id: str) -> bytes | None:
        with self._cache_lock:
            return self._cache.get(object_id)

    def _remember(self, object_id: str, content: bytes) -> None:
        if len(content) > _LARGEST_CACHED:
            return
        with self._cache_lock:
            self._cache[object_id] = content
            if len(self._cache) > _MOST_CACHED:
                self._cache.popitem(last=False)


def _create(path: Path, data: bytes, folder_mode: int) -> None:
    """Write an object's file in one step. Some file systems refuse to set permissions, and need none."""
    with suppress(FileExistsError):
        path.parent.mkdir()
        with suppress(PermissionError):
            path.parent.chmod(folder_mode)
    # `git gc` removes a file of this name that a crash left.
    descriptor, draft = tempfile.mkstemp(prefix="tmp_obj_", dir=path.parent)
    with os.fdopen(descriptor, "wb") as file:
        file.write(data)
        with suppress(PermissionError):
            os.fchmod(descriptor, folder_mode & 0o444)
    Path(draft).replace(path)


def _close(program: Program) -> None:
    with program:
        program.kill()
