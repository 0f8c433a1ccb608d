"""This module makes the messages of failed tests short and safe, whichever runner wrote them."""

import re
from dataclasses import replace

from nightcrew.judge.reports.report import Report
from nightcrew.model.secrets import Secrets
from nightcrew.model.text import plain

# These sizes are in characters.
_LONGEST_LINE = 300
_LONGEST_MESSAGE = 1500
# Once a report's messages have filled this, the others keep only their first line.
_ROOM_FOR_DETAIL = 200_000
_MOST_FRAMES = 4

# This matches a line of a stack, such as "at total (cart.js:3:7)", or Dart's "cart.dart 3:7  total".
_FRAME = re.compile(r"\s+at \S|\s*❯ \S|\S+\.dart \d+:\d+ |(?:package|dart):\S+ |===== asynchronous gap")
_NOT_THE_PROJECT_S = re.compile(
    r"node_modules/|\bnode:|\((?:<anonymous>|native|index \d+)\)"  # JavaScript
    r"|/(?:site|dist)-packages/|/lib/(?:python|pypy)\d|<frozen "  # Python
    r"|^dart:|^package:(?:test|test_api|matcher|flutter|flutter_test|stack_trace)[/ ]|asynchronous gap"  # Dart
)


def is_frame(line: str) -> bool:
    """Say whether a line of a message is a part of its stack."""
    return bool(_FRAME.match(line))


def with_safe_messages(report: Report, folder: str, secrets: Secrets) -> Report:
    """Return the report with its messages masked and shortened. `folder` is where the tests ran."""
    room = _ROOM_FOR_DETAIL
    cases = dict(report.cases)
    for test_id, case in report.cases.items():
        if not case.message:
            continue
        # Masking comes before cutting, since half of a secret would not be recognized.
        text = secrets.mask(plain(case.message))
        text = text.replace(f"file://{folder}/", "").replace(f"{folder}/", "").strip()
        message = _shortened(text) if room > 0 else _cut(text.partition("\n")[0])
        room -= len(message)
        cases[test_id] = case._replace(message=message)
    return replace(report, cases=cases)


def _shortened(text: str) -> str:
    """Return the start of a message, and then the first few lines of its stack that are in the project's code."""
    lines: list[str] = []
    frames: dict[str, None] = {}
    for line in text.split("\n"):
        if is_frame(line):
            if not _NOT_THE_PROJECT_S.search(line):
                frames[_cut("  " + line.strip())] = None
        elif line.strip() and [_cut(line)] != lines[-1:]:
            lines.append(_cut(line))
    words = "\n".join(lines)
    if len(words) > _LONGEST_MESSAGE:
        words = words[:_LONGEST_MESSAGE].rpartition("\n")[0] + "\n[… the rest is cut]"
    return "\n".join([words, *list(frames)[:_MOST_FRAMES]]).strip("\n")


def _cut(line: str) -> str:
    line = line.rstrip()
    return line if len(line) <= _LONGEST_LINE else line[: _LONGEST_LINE - 1] + "…"
