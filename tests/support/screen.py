"""A command on a terminal."""

import os
import pty
import select
import subprocess
import termios
from contextlib import suppress

from support.repo import NIGHTCREW

DOWN, ENTER = "\x1b[B", "\r"


def on_terminal(repo, *args, typed="", answers=(), columns=80, **env):
    """All that the command writes to a terminal. Each answer is a text to wait for, and keys to press."""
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
        written, answered, answers = b"", 0, list(answers)
        # Linux reports the end of a terminal as an error.
        with suppress(OSError):
            while select.select([ours], [], [], 60)[0] and (chunk := screen.read(65536)):
                written += chunk
                if answers and answers[0][0].encode() in written[answered:]:
                    answered = len(written)
                    os.write(ours, answers.pop(0)[1].encode())
            process.kill()
    assert not answers, written.decode()
    return written.decode()
