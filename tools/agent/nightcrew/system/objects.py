"""Reading git objects through one long-lived `cat-file`, since starting git costs more than most reads."""

import os
import subprocess
import threading
import weakref
from contextlib import suppress
from typing import NamedTuple

from nightcrew.system.git import Git, GitError


class GitObject(NamedTuple):
    id: str
    content: bytes


class ObjectReader:
    def __init__(self, git: Git) -> None:
        self._git, self._lock = git, threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def read(self, name: str) -> GitObject | None:
        if "\n" in name:
            return None
        with self._lock:
            if not self._process or self._process.poll() is not None:
                self._process = self._git.start("cat-file", "--batch", stderr=subprocess.DEVNULL)
                weakref.finalize(self, _close, self._process)
            process = self._process
            assert process.stdin and process.stdout
            with suppress(BrokenPipeError):
                os.write(process.stdin.fileno(), os.fsencode(name) + b"\n")
            header = process.stdout.readline().split()
            if not header:
                raise GitError("cat-file", f"{name} cannot be read. `git fsck` may say why.")
            if not header[-1].isdigit():
                return None
            content = process.stdout.read(int(header[-1]))
            if not process.stdout.read(1):
                raise GitError("cat-file", f"{name} is cut off")
            return GitObject(header[0].decode(), content)


def _close(process: "subprocess.Popen[bytes]") -> None:
    with process:
        process.kill()
