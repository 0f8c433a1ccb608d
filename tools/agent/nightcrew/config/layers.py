"""This module offers each place that settings come from to pydantic-settings, which merges and validates them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic.fields import FieldInfo
from pydantic_settings import (
    BaseSettings,
    EnvSettingsSource,
    InitSettingsSource,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
)

from nightcrew.config.settings import AgentSettings, CommitSettings, Limits, Settings

Key = tuple[str, ...]
"""A key is the path to one setting, such as ("limits", "max_retries")."""

_NOT_SET_BY_ONE_VARIABLE = ("version", "agent", "limits", "commits", "components")
_NESTING = "__"


@dataclass(frozen=True)
class Layer:
    """A layer is one source of settings."""

    source: PydanticBaseSettingsSource
    origins: Mapping[Key, str] = field(default_factory=dict)
    """This holds the flag or variable that gave each key, so that an error can name it."""


class LayeredSettings(BaseSettings, Settings):
    """These settings are merged from layers, of which an earlier one beats a later one."""

    model_config = SettingsConfigDict(case_sensitive=True, env_nested_delimiter=_NESTING, validate_default=False)

    def __init__(self, layers: Sequence[Layer]) -> None:
        # The library asks the class for its sources, and keyword arguments are the only data that it passes along.
        arguments: dict[str, Any] = {"layers": layers}
        super().__init__(**arguments)

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        """Use the given layers alone, and not the process's environment, a .env file or a folder of secrets."""
        return tuple(layer.source for layer in init_settings()["layers"])


class _VariableSource(EnvSettingsSource):
    """This source reads the variables that it is given, under names such as `limits__max_retries`."""

    def __init__(self, variables: Mapping[str, str]) -> None:
        super().__init__(LayeredSettings)
        self.env_vars = variables

    def field_is_complex(self, field: FieldInfo) -> bool:
        """Send every value through `decode_complex_value`, whatever the type of its setting."""
        return True

    def decode_complex_value(self, field_name: str, field: FieldInfo, value: Any) -> Any:
        """Decode a JSON list, and leave any other text for the setting's own validator."""
        if not value.startswith("["):
            return value
        try:
            return json.loads(value)
        except ValueError:
            # A shell command may start with a bracket too.
            return value


def from_flags(flags: Mapping[Key, object]) -> Layer:
    """Return the layer of the command line's flags, without those that are absent or empty."""
    values: dict[str, Any] = {}
    origins = {}
    for key, value in flags.items():
        if value in (None, ""):
            continue
        *table_names, name = key
        table = values
        for table_name in table_names:
            table = table.setdefault(table_name, {})
        table[name] = value
        origins[key] = "--" + name.replace("_", "-")
    return Layer(InitSettingsSource(LayeredSettings, values), origins)


def from_variables(environ: Mapping[str, str]) -> Layer:
    """Return the layer of the environment. An empty variable, or one that names no setting, is ignored."""
    variables = {}
    origins = {}
    for key, names in _variable_names().items():
        for name in names:
            value = environ.get(name, "").strip()
            if value:
                variables[_NESTING.join(key)] = value
                origins[key] = name
                break
    return Layer(_VariableSource(variables), origins)


def from_cursor_model(model: str) -> Layer:
    """Return the layer of CURSOR_MODEL."""
    source = InitSettingsSource(LayeredSettings, {"agent": {"model": model}})
    return Layer(source, {("agent", "model"): "CURSOR_MODEL"})


def from_file(values: dict[str, Any]) -> Layer:
    """Return the layer of a file that is already read, since the library's TOML source refuses a byte order mark."""
    return Layer(InitSettingsSource(LayeredSettings, values))


def _variable_names() -> dict[Key, list[str]]:
    """Return the variables that can set each key. The first of them that is set wins."""
    names: dict[Key, list[str]] = {}
    for name in Settings.model_fields:
        if name not in _NOT_SET_BY_ONE_VARIABLE:
            names[(name,)] = [f"NIGHTCREW_{name.upper()}"]
    for name in AgentSettings.model_fields:
        names["agent", name] = [f"NIGHTCREW_AGENT__{name.upper()}", f"NIGHTCREW_AGENT_{name.upper()}"]
    for name in CommitSettings.model_fields:
        names["commits", name] = [f"NIGHTCREW_COMMITS__{name.upper()}", f"NIGHTCREW_COMMITS_{name.upper()}"]
    for name in Limits.model_fields:
        names["limits", name] = [f"NIGHTCREW_LIMITS__{name.upper()}", f"NIGHTCREW_{name.upper()}"]
    names["limits", "max_iterations"].append("MAX_ITERATIONS")
    names["limits", "max_retries"].append("MAX_RETRIES")
    return names
