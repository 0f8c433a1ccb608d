"""This module loads the settings: flags beat the environment, then come the file and the workspace's defaults."""

import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from nightcrew.config import layers
from nightcrew.config.layers import Key, Layer, LayeredSettings
from nightcrew.config.settings import AgentSettings, Settings, UnknownKey
from nightcrew.errors import NeedsPerson
from nightcrew.model import layout, reading

_ALLOWED_IN_DEFAULTS = {"version", "agent", "limits", "work_dir", "notify"}
# One CLI's model and command mean nothing to another.
_KEYS_OF_ONE_CLI = {"cli", "model", "command", "args", "escalate", "planning"}
# The deepest table of a valid file is [components.NAME.agent].
_DEEPEST_TIDIED_TABLE = 3


def load_settings(
    root: Path, environ: Mapping[str, str], flags: Mapping[Key, object], defaults: Path | None = None
) -> Settings:
    """Load the settings of the project at `root`. `defaults` is the workspace's file, which the project's beats."""
    config = read_config(root)
    overrides = [layers.from_flags(flags), layers.from_variables(environ)]
    files = [layers.from_file(config)]
    settings = _merge(overrides + files)
    # Whether the last two layers apply depends on the agent CLI that the others choose.
    if defaults and defaults.exists():
        files.append(layers.from_file(_usable_defaults(defaults, config, settings.agent)))
        settings = _merge(overrides + files)
    cursor_model = environ.get("CURSOR_MODEL", "").strip()
    if cursor_model and settings.agent.cli == "cursor":
        overrides.append(layers.from_cursor_model(cursor_model))
        settings = _merge(overrides + files)
    return settings


def read_config(root: Path) -> dict[str, Any]:
    """Return the values in the project's config file, not yet validated. The file may be absent."""
    path = root / layout.CONFIG
    return _read_toml(path, layout.CONFIG) if path.exists() else {}


def _merge(by_priority: Sequence[Layer], file_name: str = layout.CONFIG) -> Settings:
    """Merge and validate the layers. An error names the flag, variable or file that gave the bad value."""
    try:
        return LayeredSettings(by_priority)
    except ValidationError as error:
        raise _explain(error, by_priority, file_name) from None


def _explain(error: ValidationError, by_priority: Sequence[Layer], file_name: str) -> NeedsPerson:
    """Turn the first validation error into one that says where the value came from."""
    first = error.errors()[0]
    cause = first.get("ctx", {}).get("error")
    if isinstance(cause, UnknownKey):
        location = reading.json_path([*first["loc"], cause.key])
        return reading.BadFile(file_name, f"{location} is not a valid key.{cause}")
    key = tuple(str(part) for part in first["loc"][:2])
    for layer in by_priority:
        if key in layer.origins:
            return NeedsPerson(f"{layer.origins[key]} {reading.complaint(first)}")
    return reading.invalid(file_name, error)


def _usable_defaults(path: Path, config: Mapping[str, Any], project_agent: AgentSettings) -> dict[str, Any]:
    """Return those of the workspace's defaults that apply to a project with this config and agent."""
    values = _read_toml(path, str(path))
    refused = sorted(values.keys() - _ALLOWED_IN_DEFAULTS)
    if refused:
        raise reading.BadFile(
            str(path), f"{refused[0]} is no default. Only [agent], [limits], work_dir and notify are. Remove it."
        )
    default_agent = _merge([layers.from_file(values)], str(path)).agent
    agent_keys = default_agent.model_fields_set
    if "cli" in project_agent.model_fields_set and project_agent.cli != default_agent.cli:
        agent_keys = agent_keys - _KEYS_OF_ONE_CLI
    if "agent" in values:
        # The library merges dicts at any depth, but a table such as [agent.planning] names one agent, and must be
        # replaced whole. Once it is validated, it is no longer a dict.
        values["agent"] = {key: getattr(default_agent, key) for key in agent_keys}
    # Whatever the project gives that is no table replaces its default, even where a flag replaces it in turn.
    return {key: value for key, value in values.items() if isinstance(config.get(key, {}), dict)}


def _read_toml(path: Path, name: str) -> dict[str, Any]:
    """Read a settings file, which errors call `name`."""
    try:
        values = tomllib.loads(reading.text_of(name, path.read_bytes()))
    except (ValueError, RecursionError) as error:
        raise reading.BadFile(name, f"{error}. Correct the TOML there.") from None
    reading.check_version(name, values)
    return _tidy_keys(values)


def _tidy_keys(table: dict[str, Any], location: Key = ()) -> dict[str, Any]:
    """Read `Max-Retries` as `max_retries`. The names of components stay as they are."""
    tidy = {}
    for key, value in table.items():
        name = key if location == ("components",) else key.lower().replace("-", "_")
        if name in tidy:
            raise reading.BadFile(layout.CONFIG, f"{name} is given twice, in two spellings. Remove one.")
        if isinstance(value, dict) and len(location) < _DEEPEST_TIDIED_TABLE:
            tidy[name] = _tidy_keys(value, (*location, name))
        else:
            tidy[name] = value
    return tidy
