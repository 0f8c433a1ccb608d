"""The files of `copy_files` come from the user's checkout or, in CI, from a secret."""

import base64
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from nightcrew.errors import NeedsPerson

_BASE64 = "base64:"


def variable_for(path: str) -> str:
    """Return the name of the variable that can hold this file's content."""
    return "NIGHTCREW_FILE_" + re.sub(r"[^A-Z0-9]+", "_", path.upper()).strip("_")


def copy_sources(root: Path, paths: Iterable[str], environ: Mapping[str, str]) -> dict[str, Path | bytes]:
    """Return each file's content where a variable gives it, and otherwise its path in the checkout."""
    return {path: _content(variable_for(path), environ) or root / path for path in paths}


def _content(name: str, environ: Mapping[str, str]) -> bytes:
    """Return the bytes that a variable holds, as plain text or in base64."""
    value = environ.get(name, "")
    if not value.startswith(_BASE64):
        return value.encode(errors="surrogateescape")
    try:
        return base64.b64decode(value.removeprefix(_BASE64))
    except ValueError:
        raise NeedsPerson(f"{name} starts with {_BASE64} but the rest is not base64. Encode the file again.") from None
