"""This process as the holder of leases, and whether another holder on this machine still lives."""

import hashlib
import os
import socket
import sys
from functools import cache
from pathlib import Path

import psutil

from nightcrew.model.lease import Holder


@cache
def _machine() -> str:
    # Containers can share a host name and a boot, but not their process ids.
    if sys.platform == "linux":
        scope = Path("/proc/sys/kernel/random/boot_id").read_text() + str(Path("/proc/self/ns/pid").readlink())
    else:
        scope = str(Path.home())
    return hashlib.sha256(f"{socket.gethostname()} {scope}".encode()).hexdigest()[:16]


def _started(process: psutil.Process) -> float:
    # Linux dates a process from the boot, whose time moves when the clock is set.
    return round(process.create_time() - (psutil.boot_time() if sys.platform == "linux" else 0), 2)


def this_process() -> Holder:
    name = f"{socket.gethostname()}:{os.getpid()}"
    return Holder(name=name, machine=_machine(), pid=os.getpid(), started=_started(psutil.Process()))


def known_dead(holder: Holder) -> bool:
    if holder.machine != _machine() or holder.pid <= 0:
        return False
    try:
        process = psutil.Process(holder.pid)
        return process.status() == psutil.STATUS_ZOMBIE or abs(_started(process) - holder.started) > 1.5
    except psutil.NoSuchProcess:
        return True
    except psutil.AccessDenied:
        return False


def is_running(pid: int, *, since: float) -> bool:
    """Whether a process has had this id ever since that time."""
    try:
        return psutil.Process(pid).create_time() <= since + 2
    except psutil.Error:
        return False
