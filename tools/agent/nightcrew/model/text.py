"""Text from people, agents and gates, made safe and short."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import UTC, datetime
from difflib import get_close_matches

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[@-_])")
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str) -> str:
    """Drop terminal escapes, control characters and whatever UTF-8 cannot hold."""
    if text.isprintable():
        return text
    return _UNPRINTABLE.sub("", _ESCAPES.sub("", re.sub(r"\r\n?", "\n", text)))


def one_line(text: str, limit: int = 200) -> str:
    line = " ".join(plain(text).split())
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"


def head(text: str, limit: int) -> str:
    """The start of `text`, in about `limit` bytes."""
    data = text.encode(errors="replace")
    return text if len(data) <= limit else data[:limit].decode(errors="ignore") + "\n[… the rest is cut]"


def tail(text: str, limit: int) -> str:
    """The end of `text`, in about `limit` bytes."""
    data = text.encode(errors="replace")
    return text if len(data) <= limit else "[… the start is cut]\n" + data[-limit:].decode(errors="ignore")


def folded(text: str) -> str:
    """`text` without the differences of case, width, spacing and end punctuation that people ignore."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".!。 ")


def fenced(text: str) -> str:
    """A Markdown code block that `text` cannot break out of."""
    longest = max((len(run) for run in re.findall("`+", text)), default=0)
    fence = "`" * max(3, longest + 1)
    return f"{fence}\n{text.strip(chr(10))}\n{fence}"


def unfenced(text: str) -> str:
    """For a terminal, where the fences of code blocks are noise."""
    return re.sub(r"(?m)^`{3,}$\n?", "", text).strip("\n")


def paragraphs(*parts: str) -> str:
    return "\n\n".join(part.strip() for part in parts if part.strip())


def listed(names: Iterable[str], limit: int = 12) -> str:
    names = list(names)
    more = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more


def bullets(lines: Iterable[str], limit: int) -> str:
    lines = list(lines)
    more = [f"and {len(lines) - limit:,} more"] if len(lines) > limit else []
    return "\n".join(f"- {one_line(line, 300)}" for line in (*lines[:limit], *more))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def did_you_mean(word: str, known: Iterable[str]) -> str:
    close = get_close_matches(word.casefold(), list(known), n=1)
    return f" Did you mean {close[0]}?" if close else ""


def moment(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def span(seconds: float) -> str:
    if seconds < 60:
        return f"{round(seconds, 1):g}s"
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return " ".join(f"{n}{unit}" for n, unit in ((hours, "h"), (minutes, "m"), (seconds, "s")) if n)
