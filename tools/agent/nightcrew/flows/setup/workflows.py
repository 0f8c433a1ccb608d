"""The three workflows: where they go, and what they hold for a project."""

import json
import math
import re
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import yaml

from nightcrew import templates
from nightcrew.agents.registry import adapter_for
from nightcrew.config.agent_selector import AgentSelector, AgentSpec
from nightcrew.config.components import suggested_commands
from nightcrew.config.copies import variable_for
from nightcrew.config.environment import ALLOWED, named_in
from nightcrew.config.forge import job_limit
from nightcrew.config.settings import Settings
from nightcrew.flows.setup.init_record import Choices
from nightcrew.model import chain
from nightcrew.model.component import Components

NAMES = (chain.PLANNING, chain.DEVELOPMENT, chain.TEST_DEPLOY)
# In the order in which Forgejo looks. It reads only the first that exists.
FOLDERS = (".forgejo/workflows", ".gitea/workflows", ".github/workflows")

_BEGIN, _END = "# >>> Your own set-up steps go between these two lines.", "# <<< End of your own set-up steps."
_OWN_STEPS = re.compile(rf"(?ms)(?<={re.escape(_BEGIN)}\n).*?(?=^ *{re.escape(_END)})")
_NAME_OF_A_SECRET = re.compile(r"(?!GITHUB_|GITEA_|FORGEJO_|NIGHTCREW_FORGE_TOKEN$|COMPONENT$)[A-Z_]\w*", re.I | re.A)


def folder_for(root: Path, forge: str) -> str:
    """The folder that the forge reads now, since making an earlier one would switch that off."""
    read = {"github": FOLDERS[2:], "gitea": FOLDERS[1:]}.get(forge, FOLDERS)
    in_use = (folder for folder in read if any((root / folder).glob("*")))
    return next(in_use, FOLDERS[0] if forge == "forgejo" else FOLDERS[2])


def without_own_steps(text: str) -> str:
    return _OWN_STEPS.sub("", text)


@dataclass(frozen=True)
class Workflows:
    root: Path
    settings: Settings
    components: Components
    choices: Choices

    def render(self, name: str, existing: str = "") -> str:
        """The steps that a person put in the marked place of `existing` are carried over."""
        settings, choices, attributes = self.settings, self.choices, self.root / ".gitattributes"
        uses_agent, own_steps = name != chain.TEST_DEPLOY, _OWN_STEPS.search(existing)
        # Any run opens the pull requests that are owed, and marks them as judged.
        rights = {"pull-requests", "statuses"} if settings.landing == "pull_request" else set()
        seconds = settings.limits.job_timeout or job_limit(on_github=choices.forge in ("", "github"))
        labels = [label.strip() for label in choices.runs_on.split(",")]
        return templates.render(
            f"workflows/{name}.j2",
            {"yaml": _yaml},
            components=sorted(self.components.names),
            rights=sorted(rights | {"actions" if uses_agent else "statuses"}),
            state_branch="" if settings.state_branch.startswith("nightcrew/") else settings.state_branch,
            schedule=choices.schedule,
            runners=choices.runners if name == chain.DEVELOPMENT else 1,
            runs_on=labels if len(labels) > 1 else labels[0],
            image=choices.image,
            minutes=math.ceil(seconds / 60),
            submodules=(self.root / ".gitmodules").exists(),
            lfs=attributes.is_file() and b"filter=lfs" in attributes.read_bytes(),
            source=_requirement(choices.source),
            tools=self._tools(uses_agent),
            variables=self._variables(uses_agent),
            begin=_BEGIN,
            own_steps=own_steps[0] if own_steps else "",
            end=_END,
        )

    @property
    def _agents(self) -> list[AgentSpec]:
        return AgentSelector(self.settings).all(self.components.names)

    def _tools(self, uses_agent: bool) -> list[dict[str, str]]:
        # A manifest tells what `make test` needs.
        commands = [
            command
            for each in self.components
            for command in (each.setup, each.lint, each.test, each.deploy, *suggested_commands(self.root, each.path))
        ]
        words = set(re.split(r"[\s;&|()]+", " ".join(commands)))
        if uses_agent:
            words |= {f"cli:{choice.cli}" for choice in self._agents if not choice.command}
        if self.settings.agent.sandbox:
            words.add("bwrap")
        known = tomllib.loads(templates.read("workflows/tools.toml"))["tool"]
        return [tool for tool in known if words.intersection(tool["words"])]

    def _variables(self, uses_agent: bool) -> dict[str, list[str]]:
        agent = self.settings.agent
        # Setting one that the runner's image provides would blank it.
        found = _from(("vars", "secrets", "env"), (name for name in agent.pass_env if name not in ALLOWED))
        if uses_agent:
            found |= _from(("secrets",), (key for each in self._agents for key in secret_keys(each, self.root)))
            model = ["CURSOR_MODEL"] * (agent.cli == "cursor")
            found |= _from(("vars", "secrets"), (*model, "MAX_ITERATIONS", "MAX_RETRIES"))
        else:
            found |= _from(("secrets", "vars", "env"), (name for each in self.components for name in each.deploy_env))
        found |= _from(("secrets", "vars"), named_in(self.settings.notify))
        return found | _from(("secrets",), map(variable_for, self.components.copy_files))


def secret_keys(choice: AgentSpec, root: Path) -> list[str]:
    adapter = adapter_for(choice, root, {})
    return [key for key in adapter.keys if key in adapter.variables]


def _from(contexts: tuple[str, ...], names: Iterable[str]) -> dict[str, list[str]]:
    return {name: [f"{each}.{name}" for each in contexts] for name in names if _NAME_OF_A_SECRET.fullmatch(name)}


def _yaml(value: str | list[str]) -> str:
    """Quoted only where it has to be, as with a component called `on` or `2024`."""
    plain = isinstance(value, str) and re.fullmatch(r"[A-Za-z_][\w./-]+", value) and yaml.safe_load(value) == value
    return str(value) if plain else json.dumps(value, ensure_ascii=False)


def _requirement(source: str) -> str:
    """A git URL, as pip wants it."""
    if not source or source.startswith("git+"):
        return source
    if "://" in source:
        return f"git+{source}"
    return f"git+file://{source}" if source.startswith("/") else f"git+ssh://{source.replace(':', '/', 1)}"
