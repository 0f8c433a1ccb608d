"""A command on a terminal."""

import os
import pty
import select
import subprocess
import termios
from contextlib import suppress

from support.repo import NIGHTCREW

DOWN = "\x1b[B"
ENTER = "\r"
_SECONDS_OF_SILENCE = 60


def on_terminal(repo, *args, typed="", answers=(), columns=80, **env):
    """Return all that the command writes to a terminal. Each answer is a text to wait for, and keys to press."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, columns))
    environment = repo.env | {"TERM": "xterm-256color"} | env
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with (
        subprocess.Popen([NIGHTCREW, *args], cwd=repo.root, env=environment, **streams) as process,
        os.fdopen(ours, "rb", 0) as screen,
    ):
        os.close(theirs)
        os.write(ours, typed.encode())
        written = b""
        answered_up_to = 0
        unanswered = list(answers)
        # Linux reports the end of a terminal as an error.
        with suppress(OSError):
            for chunk in _chunks(screen):
                written += chunk
                if not unanswered:
                    continue
                question, keys = unanswered[0]
                if question.encode() in written[answered_up_to:]:
                    answered_up_to = len(written)
                    unanswered.pop(0)
                    os.write(ours, keys.encode())
            process.kill()
    assert not unanswered, written.decode()
    return written.decode()


def _chunks(screen):
    """Yield what the terminal shows, until it ends or stays silent."""
    while select.select([screen], [], [], _SECONDS_OF_SILENCE)[0]:
        chunk = screen.read(65536)
        if not chunk:
            return
        yield chunk
