"""Reading the settings. Flags beat the environment, which beats the file."""

import json
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from nightcrew.config.settings import AgentSettings, Limits, Settings, UnknownKey
from nightcrew.errors import NeedsPerson
from nightcrew.model import layout, reading

Key = tuple[str, ...]

_SHORT_VARIABLES: dict[str, Key] = {
    "MAX_ITERATIONS": ("limits", "max_iterations"),
    "MAX_RETRIES": ("limits", "max_retries"),
}


class _Overrides:
    """Values from one source above the file, and the flag or variable that gave each."""

    def __init__(self, given: Iterable[tuple[str, Key, object]]) -> None:
        self.values: dict[str, Any] = {}
        self.origins: dict[Key, str] = {}
        for origin, key, value in given:
            if value not in (None, ""):
                table = self.values.setdefault(key[0], {}) if len(key) > 1 else self.values
                table[key[-1]], self.origins[key] = value, origin


def load_settings(
    root: Path, environ: Mapping[str, str], flags: Mapping[Key, object], defaults: Path | None = None
) -> Settings:
    """`defaults` is the user's own file, which the project's beats."""
    file = read_config(root)
    overrides = [
        _Overrides(("--" + key[-1].replace("_", "-"), key, value) for key, value in flags.items()),
        _Overrides((name, key, _from_variable(environ.get(name, "").strip())) for name, key in variables()),
    ]
    settings = _layered(overrides, file)
    if defaults and defaults.exists():
        file = _merged(_usable_defaults(defaults, settings), file)
        settings = _layered(overrides, file)
    cursor = _Overrides([("CURSOR_MODEL", ("agent", "model"), environ.get("CURSOR_MODEL", "").strip())])
    return _layered([*overrides, cursor], file) if cursor.values and settings.agent.cli == "cursor" else settings


def variables() -> Iterator[tuple[str, Key]]:
    """Each environment variable with its key. A later one wins."""
    yield from _SHORT_VARIABLES.items()
    for key in Settings.model_fields.keys() - {"version", "agent", "limits", "components"}:
        yield f"NIGHTCREW_{key.upper()}", (key,)
    for key in Limits.model_fields:
        yield f"NIGHTCREW_{key.upper()}", ("limits", key)
        yield f"NIGHTCREW_LIMITS__{key.upper()}", ("limits", key)
    for key in AgentSettings.model_fields:
        yield f"NIGHTCREW_AGENT_{key.upper()}", ("agent", key)
        yield f"NIGHTCREW_AGENT__{key.upper()}", ("agent", key)


def _from_variable(value: str) -> object:
    if value.startswith("["):
        with suppress(ValueError):
            return json.loads(value)
    return value


def read_config(root: Path) -> dict[str, Any]:
    return _read(root / layout.CONFIG, layout.CONFIG) if (root / layout.CONFIG).exists() else {}


def _read(path: Path, name: str) -> dict[str, Any]:
    try:
        data = tomllib.loads(reading.text_of(name, path.read_bytes()))
    except (ValueError, RecursionError) as error:
        raise reading.BadFile(name, f"{error}. Correct the TOML there.") from None
    reading.check_version(name, data)
    return _tidy_keys(data)


def _usable_defaults(path: Path, project: Settings) -> dict[str, Any]:
    values = _read(path, str(path))
    if others := sorted(values.keys() - {"version", "agent", "limits", "work_dir", "notify"}):
        raise reading.BadFile(
            str(path), f"{others[0]} is no default. Only [agent], [limits], work_dir and notify are. Remove it."
        )
    cli = _layered([], values, str(path)).agent.cli
    # One CLI's model and command mean nothing to another.
    if "cli" in project.agent.model_fields_set and project.agent.cli != cli and "agent" in values:
        values["agent"] = {
            key: v
            for key, v in values["agent"].items()
            if key not in ("cli", "model", "command", "args", "escalate", "planning")
        }
    return values


def _tidy_keys(table: dict[str, Any], depth: int = 0, *, names: bool = False) -> dict[str, Any]:
    """Read `Max-Retries` as `max_retries`. The names of components stay as they are."""
    tidy = {}
    for key, value in table.items():
        name = key if names else key.lower().replace("-", "_")
        if name in tidy:
            raise reading.BadFile(layout.CONFIG, f"{name} is given twice, in two spellings. Remove one.")
        nested = isinstance(value, dict) and depth < 3
        tidy[name] = _tidy_keys(value, depth + 1, names=(name, depth) == ("components", 0)) if nested else value
    return tidy


def _layered(overrides: list[_Overrides], file: dict[str, Any], name: str = layout.CONFIG) -> Settings:
    origins = {key: origin for source in reversed(overrides) for key, origin in source.origins.items()}

    values = file
    for source in reversed(overrides):
        values = _merged(values, source.values)
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        cause = first.get("ctx", {}).get("error")
        if isinstance(cause, UnknownKey):
            where = reading.place([*first["loc"], cause.key])
            raise reading.BadFile(name, f"{where} is not a valid key.{cause}") from None
        if origin := origins.get(tuple(map(str, first["loc"][:2]))):
            raise NeedsPerson(f"{origin} {reading.complaint(first)}") from None
        raise reading.invalid(name, error) from None


def _merged(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    both = [key for key in over if isinstance(over[key], dict) and isinstance(under.get(key), dict)]
    return under | over | {key: under[key] | over[key] for key in both}
