"""A linter's findings, without the line numbers that any edit shifts."""

import re
from collections import Counter
from collections.abc import Iterator

_FILE = r"(?<![\w./@+-])[\w./@+-]+\.\w{1,10}"
_PLACE = re.compile(rf"({_FILE})(?::\d+(?::\d+)?|\(\d+,\d+\))")
_POINTER = re.compile(r"\s*(-->|╭─|┌─)")  # ruff and rustc put the place under the message
_UNDER_FILE = re.compile(r"\s+(?:line )?\d+(?::| +col )\d+\s+(.*)")  # eslint and stylelint
_UNFORMATTED = re.compile(rf"(?:[Ww]ould reformat:? |\[warn\] |Changed ){_FILE}$")
_QUOTED_CODE = re.compile(r"\s*\d*\s*[|│]")
_CRASH = re.compile(r"(?i)\s*(traceback|fatal|panic|\w*error)\b")
_TOTALS = re.compile(r"(?i)\d+ (previous )?(error|warning|problem|issue)|could not compile|command failed")
# A line number in a message, or the length of a line that is too long.
_MEASURE = re.compile(r"(?<=\bline) \d+|(?<=\()\d+(?= > \d+|/\d+\))|(?<=length of )\d+")
_LONGEST_LINE = 1000


def findings(output: str) -> Counter[str]:
    """Empty unless at least one has a place: other output cannot be compared."""
    lines = [line[:_LONGEST_LINE].rstrip() for line in output.split("\n") if not _QUOTED_CODE.match(line)]
    placed = Counter(" ".join(_MEASURE.sub("", each).split()) for each in _placed(lines))
    crashes = (
        line.strip()
        for line, following in zip(lines, [*lines[1:], ""], strict=True)
        if _CRASH.match(line) and not (_PLACE.search(line) or _POINTER.match(following) or _TOTALS.search(line))
    )
    return placed + Counter(crashes) if placed else placed


def _placed(lines: list[str]) -> Iterator[str]:
    previous = file = ""
    for line in lines:
        place = _PLACE.search(line)
        if place and _POINTER.match(line):
            yield f"{place[1]}: {previous}"
        elif place:
            yield _PLACE.sub(r"\1", line)
        elif file and (entry := _UNDER_FILE.fullmatch(line)):
            yield f"{file}: {entry[1]}"
        elif _UNFORMATTED.match(line):
            yield line
        elif re.fullmatch(_FILE, line):
            file = line
        previous = line
