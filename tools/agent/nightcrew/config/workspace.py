"""The workspace is the user's own folder, which holds default settings and the registry of projects."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_config_path
from pydantic import Field

from nightcrew.errors import NeedsPerson
from nightcrew.model import reading
from nightcrew.model.document import FORMAT_VERSION, Document
from nightcrew.model.text import did_you_mean, folded
from nightcrew.system.files import locked, write_atomically

_LOCK_WAIT_SECONDS = 30


def defaults_file() -> Path:
    """Return the path of the settings that apply to all of the user's projects."""
    return user_config_path("nightcrew") / "config.toml"


def _registry_file() -> Path:
    return user_config_path("nightcrew") / "projects.json"


class Registry(Document):
    """The registry lists the user's projects, and says which is the current one."""

    version: int = FORMAT_VERSION
    current: str = ""
    projects: dict[str, str] = Field(default_factory=dict)
    """This maps each project's name to its folder."""

    def named(self, text: str) -> str:
        """Return the name of the project that the user means by `text`, or raise if there is none."""
        name = text if text in self.projects else self.like(text)
        if name:
            return name
        guess = did_you_mean(text, self.projects)
        raise NeedsPerson(f"There is no project {text}.{guess} `nightcrew project list` shows them.")

    def like(self, text: str) -> str:
        """Return the project's name that equals `text` once both are folded, or "" if none does."""
        return next((name for name in self.projects if folded(name) == folded(text)), "")

    def folder(self, name: str) -> Path:
        """Return a project's folder, or raise if it is gone."""
        folder = Path(self.projects[name])
        if not folder.is_dir():
            raise NeedsPerson(
                f"The project {name} was at {folder}, which is gone. `nightcrew project delete` forgets it."
            )
        return folder


def read_registry() -> Registry:
    """Read the registry, which is empty until a project is created."""
    path = _registry_file()
    return reading.parse(Registry, str(path), path.read_bytes() if path.exists() else b"")


@contextmanager
def changing_registry() -> Iterator[Registry]:
    """Yield the registry under a lock, and save it unless the block raises."""
    with locked(_registry_file().with_suffix(".lock"), retry_for=_LOCK_WAIT_SECONDS):
        registry = read_registry()
        yield registry
        write_atomically(_registry_file(), json.dumps(registry.model_dump(), indent=2) + "\n")
