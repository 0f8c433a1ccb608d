"""Reading and writing git objects through long-lived processes, since starting git costs more than most requests."""

import os
import subprocess
import tempfile
import threading
import weakref
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Literal, NamedTuple

from nightcrew.system.git import Git, GitError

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
        # `fast-import` would start a second process for each commit. --literally accepts the odd entries of old trees.
        options = ("-w", "--stdin-paths", "--no-filters", "--literally")
        self._writers = {kind: _Server(git, "hash-object", "-t", kind, *options) for kind in ("blob", "tree", "commit")}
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
            return self._remember(header[0], content)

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
        with tempfile.NamedTemporaryFile(prefix="nightcrew-") as file:
            file.write(content)
            file.flush()
            with self._writers[kind].ask(file.name) as (words, _):
                return self._remember(words[0], content).id

    def _remember(self, object_id: bytes, content: bytes) -> GitObject:
        """What a transaction reads is mostly what the last one wrote."""
        if len(content) <= _LARGEST_KEPT:
            self._recent[object_id.decode()] = content
            if len(self._recent) > _MOST_KEPT:
                self._recent.popitem(last=False)
        return GitObject(object_id.decode(), content)


def _close(process: "subprocess.Popen[bytes]") -> None:
    with process:
        process.kill()
