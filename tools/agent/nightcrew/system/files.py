"""These file operations hold up against crashes, and against what an agent leaves behind."""

import errno
import os
import re
import shutil
import stat
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from nightcrew.system.stopping import Shutdown

DISK_FULL = re.compile(r"No space left on device|Disk quota exceeded|Out of diskspace|ENOSPC")
_MEGABYTE = 2**20
_GIGABYTE = 2**30


def write_atomically(path: Path, text: str) -> None:
    """Write a file so that a crash leaves either the old text or the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.{threading.get_native_id()}.tmp")
    with draft.open("w", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def remove(path: Path) -> None:
    """Remove whatever is at `path`, without following a link."""
    if path.is_symlink() or not path.is_dir():
        with suppress(FileNotFoundError, NotADirectoryError):
            path.unlink()
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        # Go's module cache, for one, has read-only folders.
        path.chmod(stat.S_IRWXU)
        for child in path.iterdir():
            remove(child)
        path.rmdir()


def last_change(folder: Path) -> float:
    """Return the time at which anything under `folder` last changed."""
    newest = 0.0
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name != ".git"]
        for name in (".", *files):
            # A file may be gone by now, or out of our reach.
            with suppress(OSError):
                newest = max(newest, Path(parent, name).lstat().st_ctime)
    return newest


def is_full(folder: Path, margin: int = _MEGABYTE) -> bool:
    """Say whether the folder's disk has less than `margin` bytes free."""
    return shutil.disk_usage(folder).free < margin


def is_full_disk(error: BaseException) -> bool:
    """Say whether an error, of Python's or of git's, comes from a lack of disk space."""
    return bool(DISK_FULL.search(str(error)))


def check_space(folder: Path, output: str = "") -> None:
    """Raise if a command ran out of disk space, since its failure then says nothing of the work."""
    # A command that complains of a full disk may have cleaned up after itself since.
    margin = _GIGABYTE if DISK_FULL.search(output) else _MEGABYTE
    if folder.is_dir() and is_full(folder, margin):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(folder))


@contextmanager
def locked(path: Path, retry_for: float = 0, shutdown: Shutdown | None = None) -> Iterator[bool]:
    """Hold a lock that the kernel frees when its holder dies, and yield whether it came free.

    One holder is waited for during `retry_for` seconds. Each new holder starts that time again.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        is_held = _wait_for_lock(path, file, retry_for, shutdown)
        if is_held:
            # This tells those who wait that the holder has changed.
            path.touch()
        yield is_held


def _wait_for_lock(path: Path, file: TextIO, retry_for: float, shutdown: Shutdown | None) -> bool:
    holder_stamp = None
    waiting_since = time.monotonic()
    while not _try_lock(file):
        stamp = path.stat().st_mtime
        if stamp != holder_stamp:
            holder_stamp = stamp
            waiting_since = time.monotonic()
        if time.monotonic() - waiting_since >= retry_for or (shutdown and shutdown.is_overdue):
            return False
        time.sleep(0.01)
    return True


def _try_lock(file: TextIO) -> bool:
    import portalocker  # It is slow to import, and read commands never lock.

    try:
        portalocker.lock(file, portalocker.LOCK_EX | portalocker.LOCK_NB)
    except portalocker.AlreadyLocked:
        return False
    return True
