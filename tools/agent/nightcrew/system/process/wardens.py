"""nightcrew's side of its wardens. Each is used again, since Python takes longer to start than many a gate."""

import marshal
import os
import socket
import subprocess
import sys
import weakref
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

_PROGRAM = str(Path(__file__).with_name("warden.py"))


class Warden:
    def __init__(self, env: Mapping[str, str]) -> None:
        self.channel, far_end = socket.socketpair()
        with far_end:
            self._process = subprocess.Popen(
                [sys.executable, "-I", "-S", _PROGRAM],
                cwd="/",
                # Some builds of Python need this one.
                env={name: env[name] for name in ("LD_LIBRARY_PATH",) if name in env},
                stdin=far_end.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                # A signal to nightcrew's group must leave the warden alive to clean up.
                start_new_session=True,
            )
        self._dismiss = weakref.finalize(self, _dismiss, self.channel, self._process)

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def start(self, argv: Sequence[str], cwd: Path, env: Mapping[str, str], pipes: Sequence[int]) -> None:
        """`pipes` are stdin, stdout, stderr and the lifeline."""
        variables = {os.fsencode(name): os.fsencode(value) for name, value in env.items()}
        request = marshal.dumps((list(map(os.fsencode, argv)), os.fsencode(cwd.absolute()), variables))
        # `wait` tells of a warden that has just been killed.
        with suppress(ConnectionError):
            socket.send_fds(self.channel, [b"."], pipes)
            self.channel.sendall(request)

    def wait(self) -> int:
        """The command's exit code. It is negative if the warden itself was killed."""
        answer = b""
        with suppress(ConnectionError):
            answer = self.channel.recv(2)
        if answer and not answer[1]:
            _idle.append(self)
        else:
            self._dismiss()
        return answer[0] if answer else -abs(self._process.returncode or 1)


_idle: deque[Warden] = deque()


def start_ahead(env: Mapping[str, str]) -> None:
    _idle.append(Warden(env))


def free_warden(env: Mapping[str, str]) -> Warden:
    with suppress(IndexError):
        while not (warden := _idle.pop()).is_alive:
            pass
        return warden
    return Warden(env)


def _dismiss(channel: socket.socket, process: "subprocess.Popen[bytes]") -> None:
    channel.close()
    with suppress(subprocess.TimeoutExpired):
        process.wait(1)
