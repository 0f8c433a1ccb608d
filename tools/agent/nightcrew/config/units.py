"""The kinds of value that settings have."""

import posixpath
import re
import shlex
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_DURATION_PART = r"(\d+(?:\.\d+)?)\s*(ms|s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?)\s*"
_NUMBER = r"\d+(?:\.\d+)?"


def seconds(value: Any) -> float:
    text = str(value).strip().lower()
    if re.fullmatch(_NUMBER, text):
        return float(text)
    if not re.fullmatch(f"(?:{_DURATION_PART})+", text):
        raise ValueError('it should be a duration such as "90s", "10m" or "6h"')
    parts = re.findall(_DURATION_PART, text)
    return sum(float(number) * _SECONDS[unit if unit == "ms" else unit[0]] for number, unit in parts)


def _bytes(value: Any) -> Any:
    match = re.fullmatch(rf"({_NUMBER})\s*(?:([kmg])(i?))?b?", str(value).strip().lower())
    if not match:
        raise ValueError('it should be a size such as "500KB" or "10MB"')
    return int(float(match[1]) * (1024 if match[3] else 1000) ** " kmg".index(match[2] or " "))


def _inside(path: str) -> str:
    tidy = posixpath.normpath(path.strip().replace("\\", "/"))
    if tidy.startswith("/") or tidy.split("/")[0] in ("..", ".git") or not tidy.isprintable():
        raise ValueError("it should be a relative path inside the repository")
    return tidy


def _branch(name: str) -> str:
    name = name.strip().removeprefix("refs/heads/")
    if re.search(r"^[-/.]|[\x00-\x20~^:?*\[\\]|\.\.|@\{|//|/\.|[/.]$|\.lock$", name):
        raise ValueError("it should be the name of a git branch")
    return name


def _one_or_many(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


Duration = Annotated[float, BeforeValidator(seconds), Field(gt=0, le=365 * 86400)]
Size = Annotated[int, BeforeValidator(_bytes), Field(gt=0)]
InnerPath = Annotated[str, AfterValidator(_inside)]
Branch = Annotated[str, AfterValidator(_branch)]
Many = BeforeValidator(_one_or_many)
Lower = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
Argv = Annotated[list[str], BeforeValidator(lambda v: shlex.split(v) if isinstance(v, str) else v)]
Names = Annotated[list[str], BeforeValidator(lambda v: v.replace(",", " ").split() if isinstance(v, str) else v)]
