"""This module reads the files of an import, within limits."""

from pathlib import Path
from typing import Any

from nightcrew.model import reading

# File systems allow about this many bytes in a name, and raise an error at more.
_NAME_LIMIT = 250


def read_bytes(path: Path) -> bytes:
    """Read a file, but never more than just over the size limit: a pipe does not know its size."""
    reading.check_size(str(path), path.stat().st_size)
    with path.open("rb") as file:
        return file.read(reading.MAX_BYTES + 1)


def read_text(path: Path) -> str:
    """Read a file as UTF-8 text, or raise `BadFile`."""
    return reading.text_of(str(path), read_bytes(path))


def read_json(path: Path) -> Any:
    """Read a file as JSON, or raise `BadFile`."""
    return reading.json_of(str(path), read_bytes(path))


def inside(folder: Path, *names: str) -> Path | None:
    """Return the first of these files that is there. A name comes from a file, and may not lead out of the folder."""
    for name in names:
        if not name or not name.isprintable() or len(name.encode()) >= _NAME_LIMIT:
            continue
        path = (folder / name).resolve()
        if path.is_relative_to(folder.resolve()) and path.is_file():
            return path
    return None
