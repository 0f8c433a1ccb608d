"""A command that runs other people's code: its output as masked lines, and an end to all that it started."""

import os
import selectors
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self
from uuid import uuid4

import psutil

from nightcrew.model.secrets import Secrets
from nightcrew.system import warden

# A longer line is handed on in pieces, so that memory stays flat.
LONGEST_LINE = 4 * 2**20
_TICK_SECONDS = 0.05
_MARK = "NIGHTCREW_PROCESS"


class Output(NamedTuple):
    """Whole lines from one stream."""

    data: bytes
    is_stderr: bool


class _Lines:
    def __init__(self, secrets: Secrets, is_stderr: bool) -> None:
        self._secrets, self._is_stderr = secrets, is_stderr
        self._pending = bytearray()

    def feed(self, chunk: bytes) -> Output:
        """An empty chunk ends the stream."""
        self._pending += chunk
        if not chunk:
            cut = len(self._pending)
        elif (newline := chunk.rfind(b"\n")) >= 0:
            cut = len(self._pending) - len(chunk) + newline + 1
        elif len(self._pending) > LONGEST_LINE:
            # Hold back enough to mask a secret that straddles the cut.
            self._pending[:] = self._secrets.mask_bytes(bytes(self._pending))
            cut = len(self._pending) - self._secrets.longest
        else:
            cut = 0
        ready = bytes(self._pending[:cut])
        del self._pending[:cut]
        return Output(self._secrets.mask_bytes(ready), self._is_stderr)


class Process:
    def __init__(
        self,
        argv: Sequence[str],
        *,
        cwd: Path,
        env: Mapping[str, str],
        secrets: Secrets,
        stdin: bytes = b"",
        merge_stderr: bool = False,
    ) -> None:
        self._mark = uuid4().hex
        self._unsent = memoryview(stdin)
        far_end, self._lifeline = os.pipe()
        try:
            self._warden = subprocess.Popen(
                [sys.executable, "-I", "-S", warden.__file__, str(far_end), *argv],
                cwd=cwd,
                env={**env, "PWD": str(cwd), _MARK: self._mark},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT if merge_stderr else subprocess.PIPE,
                pass_fds=[far_end],
                # A signal to nightcrew's group must leave the warden alive to clean up.
                start_new_session=True,
            )
        finally:
            os.close(far_end)
        self._selector = selectors.DefaultSelector()
        for pipe, is_stderr in ((self._warden.stdout, False), (self._warden.stderr, True)):
            if pipe:
                self._selector.register(pipe, selectors.EVENT_READ, _Lines(secrets, is_stderr))
        assert self._warden.stdin
        self._stdin = self._warden.stdin
        os.set_blocking(self._stdin.fileno(), False)
        self._selector.register(self._stdin, selectors.EVENT_WRITE)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._selector.close()
        with self._warden:  # Closes the pipes, and waits.
            pass
        if sys.platform != "linux" or self._warden.returncode < 0:
            end_marked(_MARK, self._mark)

    @property
    def exit_code(self) -> int:
        return self._warden.returncode

    def stop(self) -> None:
        """Have the command and its descendants ended. `output` goes on until they are."""
        if self._lifeline >= 0:
            os.close(self._lifeline)
            self._lifeline = -1

    def output(self) -> Iterator[Output | None]:
        """Output as it arrives, with None for each quiet moment.

        It ends when the command does, not when the pipes close: a stray process could hold them for ever.
        """
        while self._warden.poll() is None:
            if self._selector.get_map():
                received = self._exchange(_TICK_SECONDS)
                yield from received
                if not received:
                    yield None
            else:
                with suppress(subprocess.TimeoutExpired):
                    self._warden.wait(_TICK_SECONDS)
                yield None
        drain_until = time.monotonic() + 1
        while time.monotonic() < drain_until and (rest := self._exchange(0)):
            yield from rest
        yield from (key.data.feed(b"") for key in self._selector.get_map().values() if key.data)

    def _exchange(self, timeout: float) -> list[Output]:
        received = []
        for key, _ in self._selector.select(timeout):
            if key.data is None:
                self._send()
                continue
            chunk = os.read(key.fd, 2**16)
            if not chunk:
                self._selector.unregister(key.fileobj)
            received.append(key.data.feed(chunk))
        return received

    def _send(self) -> None:
        """Write while reading: a large prompt fills the pipe, and so may the answer."""
        try:
            self._unsent = self._unsent[os.write(self._stdin.fileno(), self._unsent[: 2**16]) :]
        except BlockingIOError:
            return
        except BrokenPipeError:
            self._unsent = self._unsent[:0]
        if not self._unsent:
            self._selector.unregister(self._stdin)
            self._stdin.close()


def end_marked(name: str, value: str) -> None:
    """Find processes by a variable that nightcrew gave them: macOS has no subreaper, and a warden can be killed."""
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.environ().get(name) == value:
                process.kill()
