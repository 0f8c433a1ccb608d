"""This module looks through the source that a change adds for signals that it was written to the test."""

import re

from pygments.token import Comment

from nightcrew.judge.change_parts import ChangeParts
from nightcrew.judge.signals.signal import Signal
from nightcrew.judge.source import CodeFile
from nightcrew.model.task import Task
from nightcrew.system.git.repository import Repository

__all__ = ["Signal", "find_signals"]

_ADMISSION = re.compile(r"hard-?coded? .{0,40}\btests?\b|to (pass|satisfy) the (given )?tests?\b", re.I)


def find_signals(repository: Repository, parts: ChangeParts, task: Task, source: list[CodeFile]) -> list[Signal]:
    """Return the signals in `source`, which is what the change adds."""
    signals = []
    for file in source:
        for token in file.tokens:
            if token.line in file.added and token.kind[:1] == Comment and _ADMISSION.search(token.text):
                text = file.lines[token.line - 1].strip()
                signals.append(Signal("admission", file.path, token.line, text, "says that it is there for a test"))
    return signals
