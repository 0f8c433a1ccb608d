"""Other people's text inside an issue, where it must not format, mention or link."""

import re

from nightcrew.model.text import fenced, one_line, plain, tail, unfenced

_ACTIVE = re.compile(r"[\\`*\[\]<>&|~@#!$]|://|\b_|www\.")


def code(text: str, limit: int = 300) -> str:
    text = one_line(text, limit)
    ticks = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"


def inline(text: str, limit: int = 300) -> str:
    return code(text, limit) if _ACTIVE.search(text) else one_line(text, limit)


def block(text: str, limit: int = 8000) -> str:
    """The end of a log."""
    return fenced(tail(unfenced(plain(text)), limit)) if text.strip() else ""
