"""Reading and writing git objects without starting git each time, which costs more than most requests."""

import hashlib
import os
import stat
import subprocess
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

Kind = Literal["blob", "tree", "commit"]
_MOST_KEPT, _LARGEST_KEPT = 128, 2**16


class GitObject(NamedTuple):
    id: str
    content: bytes


class _Server:
    """A git command that answers one line at a time. It starts at the first."""

    def __init__(self, git: Git, *args: str) -> None:
        self._git, self._args, self._lock = git, args, threading.Lock()
        self._running: tuple[subprocess.Popen[bytes], IO[bytes]] | None = None

    @contextmanager
    def ask(self, line: str) -> Iterator[tuple[list[bytes], IO[bytes]]]:
        """Yields the words of the answer's first line, and the stream with its rest."""
        with self._lock:
            if not self._running or self._running[0].poll() is not None:
                self._running = self._start()
            process, complaints = self._running
            assert process.stdin and process.stdout
            with suppress(BrokenPipeError):
                os.write(process.stdin.fileno(), os.fsencode(line) + b"\n")
            if not (words := process.stdout.readline().split()):
                process.wait()
                said = (complaints.read() or b"").decode(errors="replace").strip()
                raise GitError(self._args[0], said or "it gave no answer. `git fsck` may say why.")
            yield words, process.stdout
            # A pipe that nobody reads would fill up with warnings.
            complaints.read()

    def _start(self) -> "tuple[subprocess.Popen[bytes], IO[bytes]]":
        process = self._git.but(GIT_FLUSH="1").start(*self._args)
        weakref.finalize(self, _close, process)
        assert process.stderr
        os.set_blocking(process.stderr.fileno(), False)
        return process, process.stderr


class Objects:
    def __init__(self, git: Git) -> None:
        self._reader = _Server(git, "cat-file", "--batch")
        self._measurer = _Server(git, "cat-file", "--batch-check=%(objectsize)")
        self._git = git
        self._recent: OrderedDict[str, bytes] = OrderedDict()

    def read(self, name: str) -> GitObject | None:
        if (content := self._recent.get(name)) is not None:
            return GitObject(name, content)
        if "\n" in name:
            return None
        with self._reader.ask(name) as (header, rest):
            if not header[-1].isdigit():
                return None
            content = rest.read(int(header[-1]))
            if not rest.read(1):
                raise GitError("cat-file", f"{name} is cut off")
            return self._remember(header[0].decode(), content)

    def require(self, name: str) -> GitObject:
        if found := self.read(name):
            return found
        raise GitError("cat-file", f"{name} is missing. `git fsck` may say why.")

    def size(self, object_id: str) -> int:
        if (content := self._recent.get(object_id)) is not None:
            return len(content)
        with self._measurer.ask(object_id) as (words, _):
            return int(words[0])

    def write(self, kind: Kind, content: bytes) -> str:
        """As a loose object. `fast-import` starts a process for each commit, and `hash-object` is five times slower."""
        objects, algorithm, mode = self._store
        data = b"%s %d\0%s" % (kind.encode(), len(content), content)
        object_id = hashlib.new(algorithm, data, usedforsecurity=False).hexdigest()
        path = objects / object_id[:2] / object_id[2:]
        try:
            # As git does, so that `git gc` does not take it for old.
            os.utime(path)
        except OSError:
            _create(path, zlib.compress(data, 1), mode)
        return self._remember(object_id, content).id

    @cached_property
    def _store(self) -> tuple[Path, str, int]:
        """The folder, the hash function, and the permissions that a shared repository needs."""
        algorithm, _, path = self._git("rev-parse", "--show-object-format", "--git-path", "objects").text.partition(
            "\n"
        )
        return self._git.cwd / path, algorithm, stat.S_IMODE((self._git.cwd / path).stat().st_mode)

    def _remember(self, object_id: str, content: bytes) -> GitObject:
        """What a transaction reads is mostly what the last one wrote."""
        if len(content) <= _LARGEST_KEPT:
            self._recent[object_id] = content
            if len(self._recent) > _MOST_KEPT:
                self._recent.popitem(last=False)
        return GitObject(object_id, content)


def _create(path: Path, data: bytes, folder_mode: int) -> None:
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


def _close(process: "subprocess.Popen[bytes]") -> None:
    with process:
        process.kill()
