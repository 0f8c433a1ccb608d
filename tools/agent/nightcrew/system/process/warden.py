"""Runs commands, one after another, and sees to it that none of a command's descendants outlives it.

Usage: python -I -S warden.py, with a Unix socket as stdin

Each request brings the command's three streams and a lifeline. That is a pipe that nightcrew never writes to. It
closes when nightcrew wants the command ended, and also when nightcrew is killed.
"""

import marshal
import os
import select
import signal
import socket
import sys
import time

GRACE_SECONDS = 2
_PR_SET_CHILD_SUBREAPER = 36


def _adopt_orphans() -> None:
    """A process that detaches becomes our child instead of init's, so it can still be found."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _descendants() -> list[int]:
    children: dict[int, list[int]] = {}
    for name in os.listdir("/proc") if sys.platform == "linux" else ():
        if name.isdigit():
            try:
                with open(f"/proc/{name}/stat", "rb") as stat:
                    children.setdefault(int(stat.read().rpartition(b")")[2].split()[1]), []).append(int(name))
            except (OSError, IndexError):
                continue
    found = [os.getpid()]
    for pid in found:
        found += children.get(pid, [])
    return found[1:]


def _reap(statuses: dict[int, int]) -> bool:
    """Collect the children that have ended. Returns whether any is left."""
    try:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            statuses[ended[0]] = ended[1]
    except ChildProcessError:
        return False
    return True


def _signal_all(group: int, number: int) -> None:
    for pid in (*_descendants(), -group):
        try:
            os.kill(pid, number)
        except OSError:
            continue


def _end_all(group: int, statuses: dict[int, int]) -> None:
    started = time.monotonic()
    if _reap(statuses) or sys.platform != "linux":
        _signal_all(group, signal.SIGTERM)
    # The second limit is for a child that we may not kill, such as one under sudo.
    while _reap(statuses) and time.monotonic() - started < 2 * GRACE_SECONDS:
        if time.monotonic() - started > GRACE_SECONDS:
            _signal_all(group, signal.SIGKILL)
        time.sleep(0.01)


def _start(streams: list[int], argv: list[bytes], cwd: bytes, env: dict[bytes, bytes]) -> int:
    os.chdir(cwd)
    # The program is looked for on our own PATH.
    os.environb[b"PATH"] = env.get(b"PATH", os.defpath.encode())
    actions = [(os.POSIX_SPAWN_DUP2, stream, number) for number, stream in enumerate(streams)]
    # Python ignores these two signals, and a child would inherit that.
    defaults = (signal.SIGPIPE, signal.SIGXFSZ)
    return os.posix_spawnp(argv[0], argv, env, file_actions=actions, setpgroup=0, setsigdef=defaults)


def _run(pipes: list[int], woken: int, argv: list[bytes], cwd: bytes, env: dict[bytes, bytes]) -> int:
    *streams, lifeline = pipes
    # A signal from before this command is not meant for it.
    while select.select([woken], [], [], 0)[0]:
        os.read(woken, 4096)
    try:
        child = _start(streams, argv, cwd, env)
    except OSError as error:
        os.write(streams[2], b"%s: %s\n" % (os.fsencode(error.filename or argv[0]), str(error.strerror).encode()))
        return 127 if isinstance(error, FileNotFoundError) else 126
    statuses: dict[int, int] = {}
    while _reap(statuses) and child not in statuses:
        ready = select.select([lifeline, woken], [], [])[0]
        if lifeline in ready or signal.SIGTERM in os.read(woken, 4096):
            break
    _end_all(child, statuses)
    code = os.waitstatus_to_exitcode(statuses.get(child, signal.SIGKILL))
    return code if code >= 0 else 128 - code


def main() -> None:
    _adopt_orphans()
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake)
    for number in (signal.SIGCHLD, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    with socket.socket(fileno=0) as channel, channel.makefile("rb") as requests:
        while pipes := socket.recv_fds(channel, 1, 4)[1]:
            for pipe in pipes:
                os.set_inheritable(pipe, False)
            code = _run(pipes, woken, *marshal.load(requests))
            os.chdir("/")
            for pipe in pipes:
                os.close(pipe)
            # The exit code, and whether a descendant is left.
            channel.sendall(bytes([code, _reap({})]))


if __name__ == "__main__":
    main()
    # nightcrew waits for this, and there is nothing to tidy.
    os._exit(0)
