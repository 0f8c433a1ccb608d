"""This module finds the commands that are running on this machine, to tell what a person is in the middle of."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import psutil

_log = logging.getLogger(__name__)


class RunningCommand(NamedTuple):
    """This is a process, with what it has started."""

    argv: list[str]
    cwd: Path
    descendants: list[list[str]]


def running_commands(is_wanted: Callable[[list[str]], bool]) -> list[RunningCommand]:
    """Return the processes that this user may look at, and whose command lines are wanted."""
    found = []
    for pid in psutil.pids():
        try:
            process = psutil.Process(pid)
            argv = process.cmdline()
            if argv and is_wanted(argv):
                found.append(RunningCommand(argv, Path(process.cwd()), _descendants(process)))
        except (psutil.Error, OSError) as error:
            _log.debug("The process %s has ended, or is another user's: %s", pid, error)
    return found


def _descendants(process: psutil.Process) -> list[list[str]]:
    command_lines = []
    for child in process.children(recursive=True):
        try:
            command_lines.append(child.cmdline())
        except psutil.Error as error:
            _log.debug("The process %s has ended: %s", child.pid, error)
    return command_lines
