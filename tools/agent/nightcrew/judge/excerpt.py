"""This module keeps the part of a gate's output that is worth reading, in memory that does not grow with the output."""

import re

from nightcrew.model.text import plain

# These sizes are in bytes. Output up to the first is kept whole. Of longer output, the start and the end are kept.
_LONGEST_WHOLE = 14_000
_START = 1500
_END = 7000
# Of a line with a sign of failure, this much is kept on either side of the sign.
_BEFORE_SIGN = 200
_AFTER_SIGN = 300

_FAILING_TEST = re.compile(r"FAIL|not ok\b|\[E\]|✕|✗|✖|●|ERROR: |panicked at".encode())
_ANY_ERROR = re.compile(rb"[Ee]rror|ERROR|[Ff]ail|[Aa]ssert|Expected")


class _FailureLines:
    """This class collects the distinct lines that show one kind of sign, until they fill `room` bytes."""

    def __init__(self, sign: re.Pattern[bytes], room: int) -> None:
        self._sign = sign
        self._room = room
        self.lines: dict[bytes, None] = {}
        """The keys are the lines, in the order in which they came."""

    def feed(self, data: bytes) -> None:
        """Collect from the next piece of output."""
        position = 0
        while self._room > 0:
            match = self._sign.search(data, position)
            if not match:
                return
            before = data[max(0, match.start() - _BEFORE_SIGN) : match.start()].rpartition(b"\n")[2]
            rest = data[match.start() : match.end() + _AFTER_SIGN].partition(b"\n")[0]
            position = match.start() + len(rest)
            line = before + rest
            if line not in self.lines:
                self.lines[line] = None
                self._room -= len(line)


class Excerpt:
    """An excerpt is all of a short output. Of a long one it is the start, the end, and the lines that name failures."""

    def __init__(self) -> None:
        self._start = b""
        self._end = b""
        self._size = 0
        # Lines that name a failing test have their own room, so that a flood of "error" cannot crowd them out.
        self._collectors = [_FailureLines(_FAILING_TEST, room=4000), _FailureLines(_ANY_ERROR, room=2000)]

    def feed(self, data: bytes) -> None:
        """Take in the next piece of output."""
        self._size += len(data)
        self._start += data[: _START - len(self._start)]
        self._end = (self._end + data[-_LONGEST_WHOLE:])[-_LONGEST_WHOLE:]
        for collector in self._collectors:
            collector.feed(data)

    def __str__(self) -> str:
        if self._size <= _LONGEST_WHOLE:
            return _as_text(self._end)
        end = self._end[-_END:]
        collected = dict.fromkeys(line for collector in self._collectors for line in collector.lines)
        from_the_middle = [line for line in collected if line not in self._start + end]

        sections = [self._start, b"[%d bytes of output in all; the middle is cut]" % self._size]
        if from_the_middle:
            sections += [b"[lines that name a failure]", *from_the_middle]
        sections += [b"[the end]", end]
        return _as_text(b"\n".join(sections))


def _as_text(data: bytes) -> str:
    return plain(data.decode(errors="ignore")).strip("\n")
