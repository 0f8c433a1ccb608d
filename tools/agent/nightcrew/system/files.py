"""File operations that must hold up against crashes and against what an agent leaves behind."""

import errno
import os
import shutil
import stat
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from nightcrew.system import deadline
from nightcrew.system.git.program import DISK_FULL


def write_atomically(path: Path, text: str) -> None:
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
    """When anything under `folder` last changed."""
    newest = 0.0
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name != ".git"]
        for name in (".", *files):
            with suppress(OSError):
                newest = max(newest, Path(parent, name).lstat().st_ctime)
    return newest


def is_full(folder: Path, margin: int = 2**20) -> bool:
    return shutil.disk_usage(folder).free < margin


def check_space(folder: Path, output: str = "") -> None:
    """A command that failed for lack of space has shown nothing. It may have cleaned up after itself since."""
    if folder.is_dir() and is_full(folder, 2**30 if DISK_FULL.search(output) else 2**20):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(folder))


@contextmanager
def locked(path: Path, patience: float = 0) -> Iterator[bool]:
    """Hold a lock that the kernel frees when its holder dies. Yields whether it came free.

    `patience` is for how many seconds one holder is waited for. Each new holder starts it again.
    """
    import portalocker  # Slow to import, and read commands never lock.

    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        held, stamp, since = False, 0.0, time.monotonic()
        while True:
            with suppress(portalocker.AlreadyLocked):
                portalocker.lock(file, portalocker.LOCK_EX | portalocker.LOCK_NB)
                held = True
            if stamp != (stamp := path.stat().st_mtime):
                since = time.monotonic()
            if held or time.monotonic() - since >= patience or deadline.is_past():
                break
            time.sleep(0.01)
        if held:
            path.touch()
        yield held
