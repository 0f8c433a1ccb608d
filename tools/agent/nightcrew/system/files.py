"""File operations that must hold up against crashes and against what an agent leaves behind."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def write_atomically(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.{os.getpid()}.tmp")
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


@contextmanager
def locked(path: Path, *, wait: bool = True) -> Iterator[bool]:
    """Hold a lock that the kernel frees when its holder dies. Without `wait`, yields whether it was free."""
    import portalocker  # Slow to import, and read commands never lock.

    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        try:
            portalocker.lock(file, portalocker.LOCK_EX if wait else portalocker.LOCK_EX | portalocker.LOCK_NB)
            held = True
        except portalocker.AlreadyLocked:
            held = False
        yield held
