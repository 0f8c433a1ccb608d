"""Registering repositories as projects, and making one where there is none."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_data_path

from nightcrew import templates
from nightcrew.config import workspace
from nightcrew.errors import NeedsPerson
from nightcrew.flows.project import start_folder
from nightcrew.system.files import write_atomically
from nightcrew.system.git.program import Git
from nightcrew.system.git.repository import NotARepository, Repository


@dataclass(frozen=True)
class Created:
    name: str
    path: Path
    made: bool
    """nightcrew made the repository."""


def set_up_workspace() -> Path:
    if not (path := workspace.defaults_file()).exists():
        write_atomically(path, templates.read("workspace.toml"))
    return path


def repository_here(environ: Mapping[str, str]) -> Repository | None:
    try:
        return Repository.around(start_folder(environ), environ)
    except NotARepository:
        return None


def create(name: str, environ: Mapping[str, str], *, apart: bool) -> Created:
    """`apart` makes a repository even inside another."""
    name = name.strip()
    if not name or not name.isprintable() or len(name) > 60 or "/" in name or not re.search(r"\w", name):
        raise NeedsPerson("Name the project with up to 60 characters, among them a letter or digit, and no slash.")
    here = None if apart else repository_here(environ)
    set_up_workspace()
    with workspace.changing_registry() as registry:
        folder = here.root if here else _own_folder(registry.like(name) or name)
        if (twin := registry.like(name)) and registry.projects[twin] != str(folder):
            where = registry.projects[twin]
            raise NeedsPerson(
                f"{twin} is the project at {where}. Choose another name, or `nightcrew project delete` it."
            )
        made = not here and not (folder / ".git").exists()
        if made:
            folder.mkdir(parents=True, exist_ok=True)
            Git.at(folder, environ)("init", "--quiet", "--initial-branch=main")
        _first_commit(here or Repository.around(folder, environ), name)
        others = {other: path for other, path in registry.projects.items() if path != str(folder)}
        registry.projects, registry.current = others | {name: str(folder)}, name
    return Created(name, folder, made)


def switch(name: str) -> tuple[str, Path]:
    with workspace.changing_registry() as registry:
        registry.current = registry.named(name)
        return registry.current, registry.folder(registry.current)


def delete(name: str) -> tuple[str, Path]:
    with workspace.changing_registry() as registry:
        name = registry.named(name)
        registry.current = "" if registry.current == name else registry.current
        return name, Path(registry.projects.pop(name))


def _own_folder(name: str) -> Path:
    """The same name gives the same folder, so a project that was unregistered comes back whole."""
    slug = re.sub(r"[^\w-]", lambda match: f"%{ord(match[0]):02X}", name)
    return (user_data_path("nightcrew") / "projects" / slug).resolve()


def _first_commit(repository: Repository, name: str) -> None:
    """State needs a branch. The commit is empty, so it takes in none of the person's files."""
    if not repository.resolve("HEAD") and not repository.git("remote").text:
        commit = repository.commit(None, {}, f"Start {name}", "nightcrew <nightcrew@noreply.invalid>")
        repository.git("update-ref", "HEAD", commit, "")
