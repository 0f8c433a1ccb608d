"""Telling a report's format by its content."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from nightcrew.judge.reports import dart_json, go_json, jest_json, junit, libtest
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
    if any("Action" in event for event in _objects(text)):
        return go_json.read(_objects(text), folder)
    if results := next((each for each in _objects(text) if isinstance(each.get("testResults"), list)), None):
        return jest_json.read(results, folder)
    if libtest.START.search(text):
        return libtest.read(text, folder)
    # What a compiler said before any test ran, most likely.
    return Report({}, "is cut off, or in no format that nightcrew reads", transcript=text)


def _objects(text: str) -> Iterator[dict[str, Any]]:
    """Flutter mixes in lines of other kinds."""
    for line in text.split("\n"):
        if line.lstrip().startswith("{"):
            with suppress(ValueError, RecursionError):
                yield json.loads(line)
