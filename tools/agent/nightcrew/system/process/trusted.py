"""This module runs programs that nightcrew trusts, such as git. Other people's code goes through `supervised`."""

import os
import shutil
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from nightcrew.system.stopping import Shutdown

_POLL_SECONDS = 0.1


class Reply(NamedTuple):
    """This is how a program ended, and what it printed."""

    code: int
    stdout: bytes
    stderr: str

    @property
    def ok(self) -> bool:
        """This is true if the program succeeded."""
        return self.code == 0

    @property
    def text(self) -> str:
        """This is the output, without its last line break."""
        return os.fsdecode(self.stdout).rstrip("\n")

    @property
    def fields(self) -> list[str]:
        """These are the parts of an output that ends each with a NUL, as git's `-z` does."""
        return os.fsdecode(self.stdout).split("\0")[:-1]


class Program(subprocess.Popen[bytes]):
    """This is a running program, with a pipe for each of its three streams."""

    def __init__(self, argv: Sequence[str], cwd: Path | None, env: Mapping[str, str]) -> None:
        super().__init__(
            argv,
            executable=_found_on(env.get("PATH", os.defpath), argv[0]),
            cwd=cwd,
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            # Ctrl-C must not stop git half-way through a person's checkout.
            start_new_session=True,
        )

    def wait(self, timeout: float | None = None) -> int:
        """Wait for the exit. Its pipes have closed by then, and a timed wait would poll for as long as git ran."""
        return super().wait()

    def finish(self, stdin: bytes = b"", timeout: float | None = None) -> Reply:
        """Give the program its input, and wait for its end."""
        with self:
            try:
                return self._reply(*self.communicate(stdin, timeout))
            except subprocess.TimeoutExpired:
                return self._give_up()

    def finish_before(self, shutdown: Shutdown, timeout: float) -> Reply:
        """Wait for the end of a program that talks to a remote, unless a shutdown leaves no time for that."""
        deadline = time.monotonic() + timeout
        with self:
            while True:
                try:
                    return self._reply(*self.communicate(timeout=_POLL_SECONDS))
                except subprocess.TimeoutExpired:
                    if shutdown.is_overdue or time.monotonic() > deadline:
                        return self._give_up()

    def _reply(self, stdout: bytes, stderr: bytes) -> Reply:
        return Reply(self.returncode, stdout, stderr.decode(errors="replace").strip())

    def _give_up(self) -> Reply:
        # Unlike SIGKILL, this lets git remove its lock files.
        os.killpg(self.pid, signal.SIGTERM)
        return Reply(128, b"", "no answer in time")


@cache
def _found_on(search_path: str, program: str) -> str:
    """Look a program up once. Left to itself, each start would try every folder of PATH again."""
    found = shutil.which(program, path=search_path)
    return found if found and Path(found).is_absolute() else program
