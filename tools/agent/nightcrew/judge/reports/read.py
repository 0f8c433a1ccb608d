"""Telling a report's format by its content."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from nightcrew.judge.reports import dart_json, junit
from nightcrew.judge.reports.files import read_text
from nightcrew.judge.reports.report import Report, Unreadable


def read_report(path: Path, folder: Path) -> Report:
    """`folder` is where the tests ran. A file that cannot be read gives a report with a flaw."""
    try:
        return _parse(read_text(path), str(folder.resolve()))
    except Unreadable as error:
        return Report({}, str(error))


def _parse(text: str, folder: str) -> Report:
    if text.startswith("<"):
        return junit.read(text, folder)
    if any("protocolVersion" in event or "testID" in event for event in _objects(text)):
        return dart_json.read(_objects(text), folder)
    raise Unreadable("is neither JUnit XML nor Dart's JSON")


def _objects(text: str) -> Iterator[dict[str, Any]]:
    """Flutter mixes in lines of other kinds."""
    for line in text.split("\n"):
        if line.lstrip().startswith("{"):
            with suppress(ValueError, RecursionError):
                yield json.loads(line)
