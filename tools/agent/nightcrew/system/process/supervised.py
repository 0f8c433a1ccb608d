"""A command that runs other people's code: its output as masked lines, and an end to all that it started."""

import os
import selectors
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from secrets import token_hex
from typing import Any, NamedTuple, Self

import psutil

from nightcrew.model.secrets import Secrets
from nightcrew.system.process.wardens import free_warden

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
        self._mark = token_hex(16)
        self._unsent = memoryview(stdin)
        self._exit_code: int | None = None
        self._warden = free_warden(env)
        (their_stdin, self._stdin), (stdout, their_stdout) = os.pipe(), os.pipe()
        (stderr, their_stderr), (their_lifeline, self._lifeline) = os.pipe(), os.pipe()
        self._selector = selectors.DefaultSelector()
        self._selector.register(stdout, selectors.EVENT_READ, _Lines(secrets, is_stderr=False))
        self._selector.register(stderr, selectors.EVENT_READ, _Lines(secrets, is_stderr=True))
        self._selector.register(self._stdin, selectors.EVENT_WRITE)
        self._selector.register(self._warden.channel, selectors.EVENT_READ)
        os.set_blocking(self._stdin, False)
        theirs = (their_stdin, their_stdout, their_stdout if merge_stderr else their_stderr, their_lifeline)
        try:
            self._warden.start(argv, cwd, {**env, "PWD": str(cwd), _MARK: self._mark}, theirs)
        finally:
            for pipe in {*theirs, their_stderr}:
                os.close(pipe)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        for pipe in self._selector.get_map().keys() - {self._warden.channel.fileno()}:
            self._close(pipe)
        self._selector.close()
        if self.exit_code < 0 or sys.platform != "linux":
            end_marked(_MARK, self._mark)

    @property
    def exit_code(self) -> int:
        """Waits for it."""
        if self._exit_code is None:
            self._exit_code = self._warden.wait()
        return self._exit_code

    def stop(self) -> None:
        """Have the command and its descendants ended. `output` goes on until they are."""
        if self._lifeline >= 0:
            os.close(self._lifeline)
            self._lifeline = -1

    def output(self) -> Iterator[Output | None]:
        """Output as it arrives, with None for each quiet moment.

        It ends when the command does, not when the pipes close: a stray process could hold them for ever.
        """
        while self._exit_code is None:
            received = self._exchange(_TICK_SECONDS)
            yield from received
            if not received:
                yield None
        drain_until = time.monotonic() + 1
        while time.monotonic() < drain_until and (rest := self._exchange(0)):
            yield from rest
        yield from (key.data.feed(b"") for key in self._selector.get_map().values() if key.data)

    def _exchange(self, timeout: float) -> list[Output]:
        received = []
        for key, _ in self._selector.select(timeout):
            if key.data:
                if not (chunk := os.read(key.fd, 2**16)):
                    self._close(key.fd)
                received.append(key.data.feed(chunk))
            elif key.fileobj is self._warden.channel:
                self._selector.unregister(key.fileobj)
                self._exit_code = self._warden.wait()
            else:
                self._send()
        return received

    def _send(self) -> None:
        """Write while reading: a large prompt fills the pipe, and so may the answer."""
        try:
            self._unsent = self._unsent[os.write(self._stdin, self._unsent[: 2**16]) :]
        except BlockingIOError:
            return
        except BrokenPipeError:
            self._unsent = self._unsent[:0]
        if not self._unsent:
            self._close(self._stdin)

    def _close(self, pipe: Any) -> None:
        self._selector.unregister(pipe)
        os.close(pipe)


def end_marked(name: str, value: str) -> None:
    """Find processes by a variable that nightcrew gave them: macOS has no subreaper, and a warden can be killed."""
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.environ().get(name) == value:
                process.kill()
