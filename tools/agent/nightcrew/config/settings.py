"""The keys of ai_docs/agent/config.toml."""

import re
from difflib import get_close_matches
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from nightcrew.config.units import Argv, Branch, Duration, InnerPath, Lower, Many, Names, Size
from nightcrew.model.document import FORMAT_VERSION, Command, Model
from nightcrew.model.text import did_you_mean

Positive = Annotated[int, Field(ge=1)]
Cap = Annotated[int, Field(ge=0)]

_Cli = Literal["cursor", "claude", "codex", "gemini", "opencode", "command"]
Cli = Annotated[_Cli, Lower]
CLIS: tuple[str, ...] = get_args(_Cli)
RESERVED_NAMES = ("all", "prompts")


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | dict) else value


class UnknownKey(ValueError):
    def __init__(self, key: str, advice: str) -> None:
        super().__init__(advice)
        self.key = key


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                raise UnknownKey(key, _advice(key, list(cls.model_fields)))
        return data


def _advice(key: str, known: list[str]) -> str:
    homes: dict[str, type[Table]] = {"limits": Limits, "agent": AgentSettings, "components.NAME": ComponentSettings}
    for home, table in homes.items():
        if key in table.model_fields:
            return f" It belongs under [{home}]."
    if key in Settings.model_fields:
        return " It belongs at the top of the file, above the first [table]."
    return did_you_mean(key, known) or f" The keys there are: {', '.join(known)}."


class Override(Table):
    """What is left out stays as under [agent]. As one word it is CLI, CLI:MODEL or MODEL."""

    cli: Cli | None = None
    model: Model = ""
    command: Argv | None = None
    args: Argv | None = None
    fallback: Annotated[list["Override"], BeforeValidator(_as_list)] | None = None
    escalate: "Override | None" = None

    @model_validator(mode="before")
    @classmethod
    def _from_word(cls, data: Any) -> Any:
        if isinstance(data, dict | Override):
            return data
        if not isinstance(data, str):
            raise ValueError('it should be "CLI", "CLI:MODEL", "MODEL" or a table')
        if slip := misspelt_cli(data):
            raise ValueError(slip)
        return read_word(data)


def read_word(word: str) -> dict[str, Any]:
    cli, _, model = word.partition(":")
    return {"cli": cli, "model": model} if cli.strip().lower() in CLIS else {"model": word}


def misspelt_cli(word: str) -> str:
    """It would else be taken for a model."""
    name = word.partition(":")[0].strip().lower()
    close = get_close_matches(name, CLIS, 1, 0.8) if name.isalpha() and name not in CLIS else []
    return f"there is no such CLI. Write {close[0]}, or CLI:{name} if it is a model" if close else ""


class AgentSettings(Table):
    cli: Cli = "cursor"
    model: Model = "auto"
    command: Argv = Field(default_factory=list)
    args: Argv = Field(default_factory=list)
    fallback: Annotated[list[Override], BeforeValidator(_as_list)] | None = None
    escalate: Override | None = None
    planning: Override | None = None
    pass_env: Names = Field(default_factory=list)
    sandbox: bool = False
    sandbox_caches: Annotated[list[Command], Many] = Field(default_factory=list)
    sandbox_readable: Annotated[list[Command], Many] = Field(default_factory=list)


class Limits(Table):
    max_iterations: Positive = 10
    max_runners: Positive = 1
    max_retries: Positive = 3
    max_agent_runs_per_day: Cap = 100
    max_tokens_per_day: Cap = 0
    max_cost_per_day: Annotated[float, Field(ge=0)] = 0
    max_file_size: Size = 10_000_000
    run_timeout: Duration = 6 * 3600
    job_timeout: Duration | None = None
    attempt_timeout: Duration = 2 * 3600
    idle_timeout: Duration = 10 * 60
    gate_timeout: Duration = 30 * 60
    stale_after: Duration = 2 * 3600
    outage_timeout: Duration | None = None
    busy_wait: Duration = 20
    quota_pause: Duration = 15 * 60


class ComponentSettings(Table):
    path: InnerPath = "."
    depends_on: Names = Field(default_factory=list)
    shared: bool = False
    setup: Command = ""
    lint: Command = ""
    test: Command = ""
    coverage: str = ""
    deploy: Command = ""
    deploy_env: Names = Field(default_factory=list)
    copy_files: Annotated[list[InnerPath], Many] = Field(default_factory=list)
    test_files: Annotated[list[str], Many] = Field(default_factory=list)
    serial_gates: bool = False
    require_evidence: Annotated[Literal["checked", "proven"], Lower] = "checked"
    require_spec: bool = False
    agent: Override | None = None


class Settings(Table):
    version: int = FORMAT_VERSION
    remote: str = ""
    branch: Branch = ""
    state_branch: Branch = ""
    landing: Annotated[Literal["push", "pull_request"], Lower] = "push"
    protect: Annotated[list[str], Many] = Field(default_factory=list)
    bot_name: Annotated[str, Field(pattern=r"^[^<>\x00-\x1f]+$")] = "nightcrew"
    bot_email: Annotated[str, Field(pattern=r"^[^<>\x00-\x1f]+$")] = "nightcrew@noreply.invalid"
    work_dir: str = ""
    branch_pattern: str = "*{id}*"
    notify: Command = ""
    review: Override | None = None
    agent: AgentSettings = AgentSettings.model_construct()
    limits: Limits = Limits.model_construct()
    components: dict[str, ComponentSettings] = Field(default_factory=dict)

    @field_validator("components")
    @classmethod
    def _usable_names(cls, components: dict[str, ComponentSettings]) -> dict[str, ComponentSettings]:
        for name in components:
            if name in RESERVED_NAMES or not re.fullmatch(r"\w[\w-]*(\.[\w-]+)*", name) or name.endswith(".lock"):
                raise UnknownKey(name, " Name a component with letters, digits, _ and -, and not all or prompts.")
        return components
