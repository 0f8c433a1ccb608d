"""Each run has a folder of logs. This module lets those of earlier runs go, so that they never fill the disk."""

import logging
import time
from pathlib import Path

from nightcrew.system.files import last_change, remove
from nightcrew.system.process.machine import is_running

_KEPT_SECONDS = 14 * 24 * 3600
_KEPT_BYTES = 500_000_000

_log = logging.getLogger(__name__)


def is_in_use(folder: Path) -> bool:
    """Say whether the run that writes to a folder of logs is alive. The folder's name ends in its process id."""
    pid = folder.name.rpartition("-")[2]
    return pid.isdecimal() and is_running(int(pid), since=last_change(folder))


def remove_old_logs(logs: Path, kept_bytes: int = _KEPT_BYTES) -> None:
    """Remove the logs of ended runs that are old, and those for which newer ones leave no room.

    The last run's are kept whatever their size, since a person may be about to read them.
    """
    total = 0
    # A folder's name starts with the time at which its run began.
    for position, folder in enumerate(sorted(logs.glob("*"), reverse=True)):
        try:
            files = [path.lstat() for path in folder.rglob("*") if not path.is_dir()] or [folder.lstat()]
            total += sum(file.st_size for file in files)
            is_old = time.time() - max(file.st_mtime for file in files) > _KEPT_SECONDS
            lacks_room = position > 0 and total > kept_bytes
            if (is_old or lacks_room) and not is_in_use(folder):
                remove(folder)
        except OSError as error:
            # Another run may be removing it too.
            _log.debug("The logs in %s are left as they are: %s", folder, error)
