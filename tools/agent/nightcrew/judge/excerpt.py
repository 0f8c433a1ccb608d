"""The part of a gate's output that is worth reading, gathered in flat memory."""

import re

from nightcrew.model.text import plain

_WHOLE, _START, _END = 14_000, 1500, 7000
# Lines that name a failing test come first, so that a flood of "error" cannot crowd them out.
_SIGNS = (
    (re.compile(r"FAIL|not ok\b|\[E\]|✕|✗|✖|●|ERROR: |panicked at".encode()), 4000),
    (re.compile(rb"[Ee]rror|ERROR|[Ff]ail|[Aa]ssert|Expected"), 2000),
)


class Excerpt:
    def __init__(self) -> None:
        self._start = self._end = b""
        self._size = 0
        self._signs = [dict[bytes, None]() for _ in _SIGNS]
        self._room = [room for _, room in _SIGNS]

    def feed(self, data: bytes) -> None:
        self._size += len(data)
        self._start += data[: _START - len(self._start)]
        self._end = (self._end + data[-_WHOLE:])[-_WHOLE:]
        for rank, (pattern, _) in enumerate(_SIGNS):
            position = 0
            while self._room[rank] > 0 and (match := pattern.search(data, position)):
                before = data[max(0, match.start() - 200) : match.start()].rpartition(b"\n")[2]
                rest = data[match.start() : match.end() + 300].partition(b"\n")[0]
                position = match.start() + len(rest)
                if before + rest not in self._signs[rank]:
                    self._signs[rank][before + rest] = None
                    self._room[rank] -= len(before + rest)

    def __str__(self) -> str:
        if self._size <= _WHOLE:
            return _text(self._end)
        start, end = self._start, self._end[-_END:]
        signs = dict.fromkeys(line for lines in self._signs for line in lines if line not in start + end)
        middle = [b"[lines that name a failure]", *signs] if signs else []
        cut = b"[%d bytes of output in all; the middle is cut]" % self._size
        return _text(b"\n".join([start, cut, *middle, b"[the end]", end]))


def _text(data: bytes) -> str:
    return plain(data.decode(errors="ignore")).strip("\n")
