"""This flow sets a repository up: it writes the config, the prompts, the workflows and the vendored copy."""

import logging
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from nightcrew import templates
from nightcrew.config.components import discover, load_components
from nightcrew.config.forge import Address
from nightcrew.config.load import load_settings, read_config
from nightcrew.config.settings import Settings
from nightcrew.flows.runtime import prompts
from nightcrew.flows.setup import contents, init_record, workflows
from nightcrew.flows.setup.file_writer import Changes, FileWriter
from nightcrew.flows.setup.init_record import Choices, InitRecord
from nightcrew.model import layout
from nightcrew.model.component import Components
from nightcrew.model.reading import BadFile
from nightcrew.system.files import write_atomically
from nightcrew.system.git.remote import Remote
from nightcrew.system.git.repository import Repository


@dataclass(frozen=True)
class Initialised:
    """This is what `init` found and did."""

    settings: Settings
    components: Components
    folder: str
    """The forge reads the workflows from this folder."""
    changes: Changes
    warnings: list[str]


def init(repository: Repository, choices: Choices, *, force: bool, typed: Collection[str]) -> Initialised:
    """Write nightcrew's files, or bring them up to date.

    `typed` names the choices that were given on the command line this time. They go into the config even if a person
    has edited it. `force` overwrites edited files, but the config keeps its values.
    """
    root = repository.root
    writer = FileWriter(root, InitRecord.read(root), force=force)
    config_before = writer.read(layout.CONFIG)
    if writer.is_edited(layout.CONFIG):
        _add_typed_choices(root, config_before, choices, typed)
    settings, components = _write_config(repository, writer, choices, force=force)
    if layout.CONFIG in writer.changes.kept and writer.read(layout.CONFIG) != config_before:
        # A typed choice changed it, so it is not reported as left alone.
        writer.changes.kept.remove(layout.CONFIG)
        writer.changes.written.append(layout.CONFIG)
    for name in (prompts.PLANNING, prompts.DEVELOPMENT):
        writer.write(f"{layout.PROMPTS}/{name}", templates.read(name))
    folder = workflows.folder_for(root, choices.forge)
    _write_workflows(writer, workflows.Workflows(root, settings, components, choices), folder)
    if not choices.source:
        for name, text in contents.vendored().items():
            writer.write(name, text)
    writer.remove_obsolete()
    record = InitRecord(choices=choices, files=writer.digests)
    if record.text != writer.read(init_record.PATH):
        write_atomically(root / init_record.PATH, record.text)
    warnings = _warnings(repository, components, list(writer.digests))
    return Initialised(settings, components, folder, writer.changes, warnings)


def find_forge(repository: Repository, environ: Mapping[str, str]) -> str:
    """Return "github", "forgejo" or "gitea", or "" if the forge is not recognised."""
    address = Address.locate(environ, _remote_url(repository))
    if address and address.is_github:
        return "github"
    if (repository.root / workflows.FORGEJO_FOLDER).is_dir():
        return "forgejo"
    if not address:
        return ""
    host = urlsplit(address.server).hostname or ""
    if "forgejo" in host or "codeberg" in host:
        return "forgejo"
    from nightcrew.forge.forgejo import product_at  # httpx is slow to import.

    return product_at(address.server)


def _remote_url(repository: Repository) -> str:
    """Return the URL of origin, or else of the first remote, or "" if there is none."""
    names = repository.git("remote").text.split()
    if not names:
        return ""
    name = "origin" if "origin" in names else names[0]
    return Remote(repository, name).url()


def _add_typed_choices(root: Path, config_text: str, choices: Choices, typed: Collection[str]) -> None:
    """Put the typed choices into a config that a person has edited, and leave the rest of it as it is."""
    entries = [entry for name, entry in choices.config_entries.items() if name in typed]
    if not entries:
        return
    # This raises a plain error for a file that is not TOML.
    read_config(root)
    write_atomically(root / layout.CONFIG, contents.with_entries(config_text, entries))


def _write_config(
    repository: Repository, writer: FileWriter, choices: Choices, *, force: bool
) -> tuple[Settings, Components]:
    """Write the config, and return what it says. An edited one is the truth, and any other follows the repository."""
    values = _chosen_values(choices)
    settings = Settings.model_validate(values)
    is_edited = writer.is_edited(layout.CONFIG)
    if is_edited:
        try:
            settings = load_settings(repository.root, {}, {})
            values = read_config(repository.root)
        except BadFile as error:
            if not force:
                raise
            logging.getLogger(__name__).debug("The config cannot be read, and is written anew: %s", error)
    components = load_components(repository, settings, untracked=True)
    if is_edited and not force:
        writer.keep(layout.CONFIG)
    else:
        writer.write(layout.CONFIG, contents.config(values, components))
    return settings, components


def _chosen_values(choices: Choices) -> dict[str, Any]:
    """Return the config's tables for those choices that differ from their defaults."""
    values = {}
    for name, entry in choices.config_entries.items():
        if entry.value != Choices.model_fields[name].default:
            values[entry.table] = {entry.key: entry.value}
    return values


def _write_workflows(writer: FileWriter, project_workflows: workflows.Workflows, main_folder: str) -> None:
    for folder in workflows.FOLDERS:
        # A repository that is mirrored to a second forge has them twice.
        has_a_copy = (project_workflows.root / folder / workflows.NAMES[0]).exists()
        if folder == main_folder or has_a_copy:
            for name in workflows.NAMES:
                path = f"{folder}/{name}"
                writer.write(path, project_workflows.render(name, writer.read(path)))


def _warnings(repository: Repository, components: Components, written: list[str]) -> list[str]:
    """Return what would keep a run from working: no tests, a package left out, or a file that git ignores."""
    warnings = []
    for component in components:
        if not component.test:
            advice = f"Set one in {layout.CONFIG}, or give each task a `verify` command."
            warnings.append(f"{component.name} has no `test` command. {advice}")
    for name, path in discover(repository, untracked=True, strict=False).items():
        if path != "." and not components.owners(f"{path}/"):
            advice = f"To work on it, add [components.{name}] to {layout.CONFIG}."
            warnings.append(f"{path} is a package that no component covers. {advice}")
    ignored = repository.ignored(written)
    if ignored:
        advice = "Add it with `git add --force`, or change .gitignore."
        warnings.append(f"Git ignores {ignored[0]}, which CI needs. {advice}")
    return warnings
