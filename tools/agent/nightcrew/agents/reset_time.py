"""When a spent quota comes back, from the words of an agent CLI."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

_UNITS = {"d": 86400, "h": 3600, "m": 60, "ms": 0.001, "s": 1}
_PART = re.compile(r"(\d+(?:\.\d+)?) ?(ms|d|h|m|s)(?:ays?|ours?|rs?|in(?:ute)?s?|ec(?:ond)?s?)?(?![a-z])", re.I)
_CUE = r"\b(?:resets?|try again|retry|renews?|available again)\b"
_SPAN = re.compile(rf"{_CUE}[^.\n]*?\b(?:in|after):? ((?:{_PART.pattern}(?:,| |and)*)+)", re.I)
_EPOCH = re.compile(r"(?:\||reset\w*\W+(?:at\W+)?)(\d{10})\b", re.I)
_DATE = re.compile(
    rf"{_CUE}(?:[^\n]*?\b(?:at|on)\b)?:? ([^\n(\"]*?\d[^\n(\"]*?)(?:\. |\.?$|\"| ?\(([\w/+-]+)\)| or )", re.I | re.M
)
_LOOKS_LIKE_A_TIME = re.compile(r"\d(?:[:/-]\d| ?[ap]m\b)|\b(?:jan|feb|mar|apr|may|ju[nl]|aug|sep|oct|nov|dec)", re.I)


def reset_time(text: str, now: datetime) -> datetime | None:
    """A time without a zone is in that of `now`. None unless it lies ahead."""
    for line in text.splitlines():
        with suppress(ValueError, OverflowError):
            if (found := _read(line[:2000], now)) and now < found:
                return found.astimezone(UTC)
    return None


def _read(line: str, now: datetime) -> datetime | None:
    if epoch := _EPOCH.search(line):
        return datetime.fromtimestamp(int(epoch[1]), UTC)
    if span := _SPAN.search(line):
        return now + timedelta(seconds=sum(float(n) * _UNITS[unit.lower()] for n, unit in _PART.findall(span[1])))
    if not (date := _DATE.search(line)) or not _LOOKS_LIKE_A_TIME.search(date[1]):
        return None
    from dateutil import parser, tz  # Seldom needed.

    local = now.astimezone((date[2] and tz.gettz(date[2])) or now.tzinfo)
    midnight = local.replace(hour=0, minute=0, second=0, microsecond=0)
    today, tomorrow = (parser.parse(date[1], default=midnight + timedelta(days), fuzzy=True) for days in (0, 1))
    return today if today > now else tomorrow
