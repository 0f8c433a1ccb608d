"""This module reads, from the words of an agent CLI, when a spent quota comes back."""

import logging
import re
from datetime import UTC, datetime, timedelta

_LONGEST_LINE = 2000
_SECONDS_BY_UNIT = {"d": 86400, "h": 3600, "m": 60, "ms": 0.001, "s": 1}
# This matches an amount of time, such as "5m" or "1.5 hours", and captures its number and the start of its unit.
_AMOUNT = re.compile(r"(\d+(?:\.\d+)?) ?(ms|d|h|m|s)(?:ays?|ours?|rs?|in(?:ute)?s?|ec(?:ond)?s?)?(?![a-z])", re.I)
# One of these words comes before the time.
_CUE = r"\b(?:resets?|try again|retry|renews?|available again)\b"
# This captures the amounts in "try again in 2 hours and 5 minutes".
_DELAY = re.compile(rf"{_CUE}[^.\n]*?\b(?:in|after):? ((?:{_AMOUNT.pattern}(?:,| |and)*)+)", re.I)
# This captures a Unix time, as in "limit reached|1750000000" or "resets_at: 1750000000".
_UNIX_TIME = re.compile(r"(?:\||reset\w*\W+(?:at\W+)?)(\d{10})\b", re.I)
# This matches "resets at 3pm (Europe/Berlin)" or "try again on Jan 5, 2026 9:00 AM."
_DATE = re.compile(
    rf"{_CUE}(?:[^\n]*?\b(?:at|on)\b)?:? "
    r"(?P<time>[^\n(\"]*?\d[^\n(\"]*?)"  # as few words as will do, with a digit among them
    r"(?:\. |\.?$|\"| ?\((?P<zone>[\w/+-]+)\)| or )",  # the end of the sentence or quote, a zone, or "or"
    re.I | re.M,
)
# Words with a digit are a time only if they hold something like 9:00, 1/5, 3pm or the name of a month.
_LOOKS_LIKE_A_TIME = re.compile(r"\d(?:[:/-]\d| ?[ap]m\b)|\b(?:jan|feb|mar|apr|may|ju[nl]|aug|sep|oct|nov|dec)", re.I)


def reset_time(text: str, now: datetime) -> datetime | None:
    """Return the first reset time in the text that lies ahead, in UTC. A time without a zone is in that of `now`."""
    for line in text.splitlines():
        try:
            time = _read_time(line[:_LONGEST_LINE], now)
            if time and time > now:
                return time.astimezone(UTC)
        except (ValueError, OverflowError) as error:
            # The error's own text would quote the CLI's.
            logging.getLogger(__name__).debug("A reset time could not be read: %s", type(error).__name__)
    return None


def _read_time(line: str, now: datetime) -> datetime | None:
    unix_time = _UNIX_TIME.search(line)
    if unix_time:
        return datetime.fromtimestamp(int(unix_time[1]), UTC)
    delay = _DELAY.search(line)
    if delay:
        seconds = sum(float(number) * _SECONDS_BY_UNIT[unit.lower()] for number, unit in _AMOUNT.findall(delay[1]))
        return now + timedelta(seconds=seconds)
    date = _DATE.search(line)
    if date and _LOOKS_LIKE_A_TIME.search(date["time"]):
        return _parse_date(date["time"], date["zone"], now)
    return None


def _parse_date(text: str, zone_name: str | None, now: datetime) -> datetime:
    """Parse a date or a time of day. A time of day that has passed means tomorrow's."""
    from dateutil import parser, tz  # It is seldom needed.

    named_zone = tz.gettz(zone_name) if zone_name else None
    local_now = now.astimezone(named_zone or now.tzinfo)
    midnight = local_now.replace(hour=0, minute=0, second=0, microsecond=0)
    today = parser.parse(text, default=midnight, fuzzy=True)
    tomorrow = parser.parse(text, default=midnight + timedelta(days=1), fuzzy=True)
    return today if today > now else tomorrow
