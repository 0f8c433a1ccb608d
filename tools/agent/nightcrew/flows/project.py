"""A repository with its settings, components and store: what every command starts from."""

import getpass
import hashlib
import os
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from platformdirs import user_cache_path

from nightcrew.config import workspace
from nightcrew.config.agent_selector import AgentSelector, FallbackChain
from nightcrew.config.components import load_components
from nightcrew.config.copies import copy_sources
from nightcrew.config.environment import Environment, named_in
from nightcrew.config.forge import Address, in_ci
from nightcrew.config.load import Key, load_settings
from nightcrew.config.settings import Settings
from nightcrew.errors import NeedsPerson, TryLater
from nightcrew.model import pause
from nightcrew.model.budget import Budget
from nightcrew.model.component import Components
from nightcrew.model.secrets import Secrets
from nightcrew.model.state import State
from nightcrew.store.store import Store, Transaction
from nightcrew.store.sync import Sync
from nightcrew.store.upstream import LocalUpstream, RemoteUpstream
from nightcrew.system.git.remote import Remote
from nightcrew.system.git.repository import NotARepository, Repository
from nightcrew.system.process.sandbox import OBJECTS, Sandbox

T = TypeVar("T")


@dataclass(frozen=True)
class Access:
    """How a command uses the project."""

    local: bool = False
    online: bool = False
    """It may ask the remote."""
    as_bot: bool = False
    """History names the bot, and not the person."""


@dataclass(frozen=True)
class Project:
    repository: Repository
    settings: Settings
    components: Components
    environment: Environment
    secrets: Secrets
    store: Store
    sync: Sync
    forge: Address | None
    """None with --local too."""
    copies: Mapping[str, Path | bytes]
    """The source of each of `copy_files`."""
    agent_selector: AgentSelector

    @property
    def root(self) -> Path:
        return self.repository.root

    @property
    def budget(self) -> Budget:
        limits = self.settings.limits
        return Budget(limits.max_agent_runs_per_day, limits.max_tokens_per_day, limits.max_cost_per_day)

    def write(self, subject: str, change: Callable[[Transaction], T]) -> T:
        """Adopt the person's uncommitted edits to state, and then apply one change in a transaction."""
        self.sync.start_writing()
        return self.store.transact(subject, change)

    def refusal(self, state: State, lineup: FallbackChain) -> TryLater | None:
        """Why none of these agents may start."""
        return self.budget.overdrawn(state.spent_today()) or pause.by_quota(state, [each.name for each in lineup])

    @property
    def objects(self) -> Path:
        """Git's, as the agent and the gates see them."""
        return OBJECTS if self.settings.agent.sandbox else self.repository.common_dir / "objects"

    @cached_property
    def sandbox(self) -> Sandbox | None:
        agent, repository = self.settings.agent, self.repository
        if not agent.sandbox:
            return None
        sandbox = Sandbox(
            self.environment.variables,
            hidden=(self.root, repository.common_dir, self.work_dir.parent),
            objects=repository.common_dir / "objects",
            caches=agent.sandbox_caches,
            readable=agent.sandbox_readable,
        )
        sandbox.check()
        return sandbox

    @cached_property
    def work_dir(self) -> Path:
        """Clones and logs. Outside the checkout, where a tool that looks upwards would find the user's files."""
        if self.settings.work_dir:
            parent = (self.root / Path(self.settings.work_dir).expanduser()).resolve()
            if parent.is_relative_to(self.root):
                raise NeedsPerson(f"work_dir is {parent}, inside the repository. Choose a folder outside it.")
        elif (parent := user_cache_path("nightcrew").resolve()).is_relative_to(self.root):
            parent = Path(tempfile.gettempdir(), f"nightcrew-{os.getuid()}")
        return parent / f"{self.root.name}-{hashlib.sha256(bytes(self.root)).hexdigest()[:8]}"


def open_project(
    environ: Mapping[str, str], access: Access, flags: Mapping[Key, object], warn: Callable[[str], None]
) -> Project:
    repository = _repository(environ)
    settings = load_settings(repository.root, environ, flags, workspace.defaults_file())
    components = load_components(repository, settings)
    remote = Remote.of(repository, settings.remote)
    environment = Environment(
        environ, settings.agent.pass_env, {n for c in components for n in c.deploy_env}, named_in(settings.notify)
    )
    copies = copy_sources(repository.root, components.copy_files, environ)
    url = remote.url() if remote else ""
    forge = Address.locate(environ, url) if remote and not access.local else None
    secrets = environment.secrets(copies.values(), url, forge.token if forge else "")
    if remote and forge and forge.token and (in_ci(environ) or not _has_own_credentials(repository, url)):
        repository = replace(repository, git=repository.git.but(cwd=None, **forge.git_variables(environ)))
        remote = replace(remote, repository=repository)
    store = Store(
        repository,
        RemoteUpstream(remote) if remote and not access.local else LocalUpstream(repository),
        branch=settings.branch or _default_branch(repository, remote, access),
        state_branch=settings.state_branch,
        author=f"{settings.bot_name} <{settings.bot_email}>",
        operator=settings.bot_name if access.as_bot else _person(repository),
        secrets=secrets,
    )
    return Project(
        repository,
        settings,
        components,
        environment,
        secrets,
        store,
        Sync(store, secrets, warn),
        forge,
        copies,
        AgentSelector(settings, str(flags.get(("agent", "model")) or "")),
    )


def _repository(environ: Mapping[str, str]) -> Repository:
    """The one that the command stands in, else the current project's."""
    try:
        return Repository.around(start_folder(environ), environ)
    except NotARepository:
        registry = workspace.read_registry()
        if environ.get("PROJECT_ROOT", "").strip() or registry.current not in registry.projects:
            raise
        return Repository.around(registry.folder(registry.current), environ)


def start_folder(environ: Mapping[str, str]) -> Path:
    folder = Path(environ.get("PROJECT_ROOT", "").strip() or ".").expanduser()
    if not folder.is_dir():
        raise NeedsPerson(f"PROJECT_ROOT is {folder}, which is not a folder. Set it to your repository.")
    return folder.resolve()


def _has_own_credentials(repository: Repository, url: str) -> bool:
    """Then the token, which may be good for issues only, is not forced on git."""
    return "@" in url or repository.git.attempt("config", "--get-regexp", r"^credential\..*helper$").ok


def _default_branch(repository: Repository, remote: Remote | None, access: Access) -> str:
    if remote:
        default = remote.default_branch(online=access.online and not access.local)
        if not access.local or repository.resolve(f"refs/heads/{default}"):
            return default
    if branch := repository.current_branch():
        return branch
    raise NeedsPerson("No branch is checked out. Check one out, or set `branch` in the config.")


def _person(repository: Repository) -> str:
    try:
        return repository.git.attempt("config", "user.name").text or getpass.getuser()
    except (KeyError, OSError):
        # A container's user may have no name.
        return f"user {os.getuid()}"
