"""A command on a terminal."""

import os
import pty
import subprocess
import termios
from contextlib import suppress

from support.repo import NIGHTCREW


def on_terminal(repo, *args, typed="", **env):
    """All that the command writes to a terminal of 80 columns."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    environment = repo.env | {"TERM": "xterm-256color"} | env
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with (
        subprocess.Popen([NIGHTCREW, *args], cwd=repo.root, env=environment, **streams),
        os.fdopen(ours, "rb", 0) as screen,
    ):
        os.close(theirs)
        os.write(ours, typed.encode())
        written = b""
        # Linux reports the end of a terminal as an error.
        with suppress(OSError):
            while chunk := screen.read(65536):
                written += chunk
    return written.decode()
