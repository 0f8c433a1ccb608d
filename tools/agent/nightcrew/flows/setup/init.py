"""Writing the config, the prompts, the workflows and the vendored copy."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from nightcrew import templates
from nightcrew.config.components import discover, load_components
from nightcrew.config.forge import Address
from nightcrew.config.load import load_settings, read_config
from nightcrew.config.settings import Settings
from nightcrew.errors import NeedsPerson
from nightcrew.flows.runtime import prompts
from nightcrew.flows.setup import contents, workflows
from nightcrew.flows.setup import init_record as record
from nightcrew.flows.setup.init_record import Choices, Record, digest
from nightcrew.model import layout
from nightcrew.model.component import Components
from nightcrew.model.reading import BadFile
from nightcrew.system.files import write_atomically
from nightcrew.system.git.remote import Remote
from nightcrew.system.git.repository import Repository


@dataclass
class Changes:
    written: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)
    """Edited, and so left as they are."""
    removed: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Initialised:
    settings: Settings
    components: Components
    folder: str
    changes: Changes
    warnings: list[str]


class _Writer:
    def __init__(self, root: Path, before: Record, *, force: bool) -> None:
        self._root, self._before, self._force = root, before.files, force
        self.digests: dict[str, str] = {}
        self.changes = Changes()

    def read(self, name: str) -> str:
        path = self._root / name
        if not path.resolve().is_relative_to(self._root):
            raise NeedsPerson(f"{name} lies behind a link that leaves the repository. Remove the link.")
        return path.read_text("utf-8-sig", errors="surrogateescape") if path.exists() else ""

    def is_edited(self, name: str) -> bool:
        return (self._root / name).exists() and _digest(self.read(name)) != self._before.get(name)

    def write(self, name: str, text: str) -> None:
        if self.read(name) == text and (self._root / name).exists():
            self.digests[name] = _digest(text)
        elif self.is_edited(name) and not self._force:
            self.keep(name)
        else:
            write_atomically(self._root / name, text)
            self.digests[name] = _digest(text)
            self.changes.written.append(name)

    def keep(self, name: str) -> None:
        self.changes.kept.append(name)
        if name in self._before:
            self.digests[name] = self._before[name]

    def remove_the_rest(self) -> None:
        """What an earlier `init` wrote, and this one has no use for."""
        for name in sorted(self._before.keys() - self.digests.keys()):
            if name.startswith((f"{layout.VENDORED}/", *workflows.FOLDERS)) and (self._root / name).is_file():
                if self.is_edited(name):
                    self.keep(name)
                else:
                    (self._root / name).unlink()
                    self.changes.removed.append(name)


def init(repository: Repository, choices: Choices, *, force: bool, typed: Collection[str]) -> Initialised:
    """The choices that were `typed` this time go into the config even if a person has edited that."""
    root = repository.root
    writer = _Writer(root, Record.read(root), force=force)
    before = writer.read(layout.CONFIG)
    if writer.is_edited(layout.CONFIG) and (values := [v for name, v in choices.settings.items() if name in typed]):
        read_config(root)
        write_atomically(root / layout.CONFIG, contents.with_values(writer.read(layout.CONFIG), values))
    settings, components = _configure(repository, writer, choices, force=force)
    if layout.CONFIG in writer.changes.kept and writer.read(layout.CONFIG) != before:
        writer.changes.kept.remove(layout.CONFIG)
        writer.changes.written.append(layout.CONFIG)
    for name in (prompts.PLANNING, prompts.DEVELOPMENT):
        writer.write(f"{layout.PROMPTS}/{name}", templates.read(name))
    folder = workflows.folder_for(root, choices.forge)
    wanted = workflows.Workflows(root, settings, components, choices)
    # A repository that is mirrored to a second forge has them twice.
    for each in (f for f in workflows.FOLDERS if f == folder or (root / f / workflows.NAMES[0]).exists()):
        for name in workflows.NAMES:
            writer.write(f"{each}/{name}", wanted.render(name, writer.read(f"{each}/{name}")))
    for name, text in ({} if choices.source else contents.vendored()).items():
        writer.write(name, text)
    writer.remove_the_rest()
    if (text := Record(choices=choices, files=writer.digests).text) != writer.read(record.PATH):
        write_atomically(root / record.PATH, text)
    warnings = _warnings(repository, components, list(writer.digests))
    return Initialised(settings, components, folder, writer.changes, warnings)


def find_forge(repository: Repository, environ: Mapping[str, str]) -> str:
    """github, forgejo, gitea, or nothing."""
    names = repository.git("remote").text.split()
    remote = Remote(repository, "origin" if "origin" in names else names[0]) if names else None
    address = Address.locate(environ, remote.url() if remote else "")
    if address and address.is_github:
        return "github"
    host = (address and urlsplit(address.server).hostname) or ""
    if "forgejo" in host or "codeberg" in host or (repository.root / workflows.FOLDERS[0]).is_dir():
        return "forgejo"
    from nightcrew.forge.forgejo import product_at  # httpx is slow to import.

    return product_at(address.server) if address else ""


def _configure(
    repository: Repository, writer: _Writer, choices: Choices, *, force: bool
) -> tuple[Settings, Components]:
    """An edited config is the truth. One that nobody touched follows the repository."""
    chosen = (each for name, each in choices.settings.items() if each[2] != Choices.model_fields[name].default)
    given: dict[str, Any] = {table: {key: value} for table, key, value in chosen}
    root, settings = repository.root, Settings.model_validate(given)
    if writer.is_edited(layout.CONFIG):
        try:
            settings, given = load_settings(root, {}, {}), read_config(root)
        except BadFile:
            if not force:
                raise
    components = load_components(repository, settings, untracked=True)
    if writer.is_edited(layout.CONFIG) and not force:
        writer.keep(layout.CONFIG)
    else:
        writer.write(layout.CONFIG, contents.config(given, components))
    return settings, components


def _warnings(repository: Repository, components: Components, written: list[str]) -> list[str]:
    found = [
        f"{each.name} has no `test` command. Set one in {layout.CONFIG}, or give each task a `verify` command."
        for each in components
        if not each.test
    ]
    found += [
        f"{path} is a package that no component covers. To work on it, add [components.{name}] to {layout.CONFIG}."
        for name, path in discover(repository, untracked=True, strict=False).items()
        if path != "." and not components.owners(f"{path}/")
    ]
    if ignored := repository.ignored(written):
        found.append(f"Git ignores {ignored[0]}, which CI needs. Add it with `git add --force`, or change .gitignore.")
    return found


def _digest(text: str) -> str:
    return digest(workflows.without_own_steps(text))
