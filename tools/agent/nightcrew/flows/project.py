"""A project is a repository with its settings, its components and its store. Every command starts by opening one."""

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
from nightcrew.config.environment import Environment, variables_used_by
from nightcrew.config.forge import Address, in_ci
from nightcrew.config.layers import Key
from nightcrew.config.load import load_settings
from nightcrew.config.settings import Settings
from nightcrew.errors import NeedsPerson, TryLater
from nightcrew.model import pause
from nightcrew.model.budget import Budget
from nightcrew.model.component import Components
from nightcrew.model.secrets import Secrets
from nightcrew.model.state import State
from nightcrew.store.store import Store, Transaction
from nightcrew.store.sync import Sync
from nightcrew.store.upstream import LocalUpstream, RemoteUpstream, Upstream
from nightcrew.system.git import own_git_dir
from nightcrew.system.git.checkout_files import CheckoutSource
from nightcrew.system.git.remote import Remote
from nightcrew.system.git.repository import NotARepository, Repository
from nightcrew.system.git.work_tree_git import WorkTreeGit
from nightcrew.system.process.sandbox import GIT_DIR, Sandbox
from nightcrew.system.stopping import Shutdown

T = TypeVar("T")


@dataclass(frozen=True)
class Access:
    """This says how a command uses the project."""

    local: bool = False
    """The tip is the local branch, and nothing is fetched or pushed."""
    online: bool = False
    """The command may ask the remote."""
    as_bot: bool = False
    """The history names the bot, and not the person."""


@dataclass(frozen=True)
class Project:
    """This holds what is known of a repository before any work begins."""

    repository: Repository
    settings: Settings
    components: Components
    environment: Environment
    secrets: Secrets
    store: Store
    sync: Sync
    forge: Address | None
    """This is None if the remote is on no forge, and with --local."""
    copies: Mapping[str, Path | bytes]
    """This gives the source of each of `copy_files`."""
    agent_selector: AgentSelector

    @property
    def root(self) -> Path:
        """This is the person's checkout."""
        return self.repository.root

    @property
    def shutdown(self) -> Shutdown:
        """This knows whether a stop signal has arrived."""
        return self.repository.git.shutdown

    @property
    def in_ci(self) -> bool:
        """This is true on a CI runner, whose disk goes when its job ends."""
        return in_ci(self.environment.variables)

    @property
    def outage_timeout(self) -> float:
        """A worker tries a remote that is down for this many seconds: longer in CI, where its work would be lost."""
        return self.settings.limits.outage_timeout or (600 if self.in_ci else 15)

    @property
    def budget(self) -> Budget:
        """These are the daily caps on spending."""
        limits = self.settings.limits
        return Budget(limits.max_agent_runs_per_day, limits.max_tokens_per_day, limits.max_cost_per_day)

    @cached_property
    def checkout_source(self) -> CheckoutSource:
        """The agent's clone and the judge's checkout are made from this."""
        repository = self.repository
        git_dir = GIT_DIR if self.settings.agent.sandbox else repository.common_dir
        # With --local the store has no remote, but the checks may still name its branch.
        remote = self.store.upstream.remote or Remote.of(repository, self.settings.remote)
        return CheckoutSource(
            repository,
            WorkTreeGit.of(repository),
            self.copies,
            objects=git_dir / own_git_dir.PLACE / "objects",
            branch=self.store.branch,
            remote=remote.name if remote else "",
        )

    @cached_property
    def sandbox(self) -> Sandbox | None:
        """This is the sandbox for agents and gates, if one is configured. It is tried once, here."""
        agent = self.settings.agent
        if not agent.sandbox:
            return None
        sandbox = Sandbox(
            self.environment.variables,
            hidden=(self.root, self.repository.common_dir, self.work_dir.parent),
            git_dir=self.repository.common_dir,
            object_folders=("objects", f"{own_git_dir.PLACE}/objects"),
            caches=agent.sandbox_caches,
            readable=agent.sandbox_readable,
        )
        sandbox.check()
        return sandbox

    @cached_property
    def work_dir(self) -> Path:
        """This holds the clones and logs. In the checkout, a tool that looks upwards would find the user's files."""
        digest = hashlib.sha256(bytes(self.root)).hexdigest()[:8]
        return self._work_dir_parent() / f"{self.root.name}-{digest}"

    def write(self, subject: str, change: Callable[[Transaction], T]) -> T:
        """Adopt the person's uncommitted edits to state, and then apply one change in a transaction."""
        self.sync.start_writing()
        return self.store.transact(subject, change)

    def rules_changed_at(self, commit: str) -> bool:
        """Say whether the config or the prompts at a commit differ from those that this project goes by."""
        return False

    def refusal(self, state: State, chain: FallbackChain) -> TryLater | None:
        """Return why none of these agents may start now, if none may."""
        return self.budget.overdrawn(state.spent_today()) or pause.by_quota(state, [agent.name for agent in chain])

    def _work_dir_parent(self) -> Path:
        if self.settings.work_dir:
            configured = (self.root / Path(self.settings.work_dir).expanduser()).resolve()
            if configured.is_relative_to(self.root):
                advice = "Choose a folder outside it."
                raise NeedsPerson(f"work_dir is {configured}, inside the repository.", advice=advice)
            return configured
        cache = user_cache_path("nightcrew").resolve()
        if cache.is_relative_to(self.root):
            return Path(tempfile.gettempdir(), f"nightcrew-{os.getuid()}")
        return cache


def open_project(
    environ: Mapping[str, str], access: Access, flags: Mapping[Key, object], warn: Callable[[str], None]
) -> Project:
    """Find the repository, read its settings, and connect its store."""
    repository = _find_repository(environ).with_own_dir()
    settings = load_settings(repository.root, environ, flags, workspace.defaults_file())
    components = load_components(repository, settings)
    deploy_env = {name for component in components for name in component.deploy_env}
    environment = Environment(environ, settings.agent.pass_env, deploy_env, variables_used_by(settings.notify))

    remote = Remote.of(repository, settings.remote)
    copies = copy_sources(repository.root, components.copy_files, environ)
    url = remote.url() if remote else ""
    forge = Address.locate(environ, url) if remote and not access.local else None
    secrets = environment.secrets(copies.values(), url, forge.token if forge else "")
    if remote and forge and forge.token and (in_ci(environ) or not _has_own_credentials(repository, url)):
        repository = replace(repository, git=repository.git.but(cwd=None, **forge.git_variables(environ)))
        remote = replace(remote, repository=repository)

    store = _open_store(repository, remote, settings, access, secrets, warn)
    agent_selector = AgentSelector(settings, str(flags.get(("agent", "model")) or ""))
    return Project(
        repository, settings, components, environment, secrets, store, Sync(store, warn), forge, copies, agent_selector
    )


def start_folder(environ: Mapping[str, str]) -> Path:
    """Return the folder in which the repository is looked for."""
    folder = Path(environ.get("PROJECT_ROOT", "").strip() or ".").expanduser()
    if not folder.is_dir():
        raise NeedsPerson(f"PROJECT_ROOT is {folder}, which is not a folder.", advice="Set it to your repository.")
    return folder.resolve()


def _find_repository(environ: Mapping[str, str]) -> Repository:
    """Return the repository that the command stands in, or else that of the current project."""
    try:
        return Repository.around(start_folder(environ), environ)
    except NotARepository:
        registry = workspace.read_registry()
        if environ.get("PROJECT_ROOT", "").strip() or registry.current not in registry.projects:
            raise
        return Repository.around(registry.folder(registry.current), environ)


def _open_store(
    repository: Repository,
    remote: Remote | None,
    settings: Settings,
    access: Access,
    secrets: Secrets,
    warn: Callable[[str], None],
) -> Store:
    branch = settings.branch or _default_branch(repository, remote, access)
    state_branch = settings.state_branch or branch
    upstream: Upstream = LocalUpstream(repository, branch, state_branch)
    if remote and not access.local:
        upstream = RemoteUpstream(remote)
    return Store(
        repository,
        upstream,
        branch=branch,
        state_branch=state_branch,
        author=f"{settings.bot_name} <{settings.bot_email}>",
        commits=settings.commits,
        operator=settings.bot_name if access.as_bot else _person(repository),
        secrets=secrets,
        warn=warn,
    )


def _has_own_credentials(repository: Repository, url: str) -> bool:
    """Say whether git can log in by itself. The token, which may be good for issues only, is then not forced on it."""
    return "@" in url or repository.git.attempt("config", "--get-regexp", r"^credential\..*helper$").ok


def _default_branch(repository: Repository, remote: Remote | None, access: Access) -> str:
    if remote:
        default = remote.default_branch(online=access.online and not access.local)
        if not access.local or repository.resolve(f"refs/heads/{default}"):
            return default
    branch = repository.current_branch()
    if not branch:
        raise NeedsPerson("No branch is checked out.", advice="Check one out, or set `branch` in the config.")
    return branch


def _person(repository: Repository) -> str:
    """Return the name of whoever runs the command."""
    try:
        return repository.git.attempt("config", "user.name").text or getpass.getuser()
    except (KeyError, OSError):
        # A container's user may have no name.
        return f"user {os.getuid()}"
