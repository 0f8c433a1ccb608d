"""Reading the files of an import, within limits."""

from pathlib import Path
from typing import Any

from nightcrew.model import reading


def read_bytes(path: Path) -> bytes:
    reading.check_size(str(path), path.stat().st_size)
    with path.open("rb") as file:
        return file.read(reading.MAX_BYTES + 1)


def read_text(path: Path) -> str:
    return reading.text_of(str(path), read_bytes(path))


def read_json(path: Path) -> Any:
    return reading.json_of(str(path), read_bytes(path))


def inside(folder: Path, *names: str) -> Path | None:
    """The first of these files that is there. A name from a file may not lead out of its folder."""
    paths = ((folder / name).resolve() for name in names if name and name.isprintable() and len(name.encode()) < 250)
    return next((path for path in paths if path.is_relative_to(folder.resolve()) and path.is_file()), None)
