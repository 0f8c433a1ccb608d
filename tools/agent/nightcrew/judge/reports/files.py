"""This module opens the files that gates leave behind."""

from pathlib import Path
from xml.etree import ElementTree

from nightcrew.judge.reports.report import Unreadable
from nightcrew.model.text import plain

_LARGEST_MB = 200


def read_text(path: Path) -> str:
    """Return a file's text without control characters. Raise `Unreadable` if it is missing, empty or too large."""
    if not path.is_file():
        raise Unreadable("was not written")
    if path.stat().st_size > _LARGEST_MB * 10**6:
        raise Unreadable(f"is larger than {_LARGEST_MB} MB")
    # Runners copy colour codes into their XML, which has no place for them.
    text = plain(path.read_text("utf-8-sig", errors="replace")).strip()
    if not text:
        raise Unreadable("is empty")
    return text


def parse_xml(text: str) -> ElementTree.Element:
    """Return the root element of an XML text, or raise `Unreadable`."""
    try:
        return ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise Unreadable(f"is cut off, or is not XML ({error})") from None
