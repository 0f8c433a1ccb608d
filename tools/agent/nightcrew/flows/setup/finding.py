"""One thing that `doctor` found."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    status: Literal["ok", "warning", "failed"]
    detail: str
    fix: str = ""
