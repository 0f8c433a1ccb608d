"""The user's own folder: default settings, and the registry of projects."""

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


def defaults_file() -> Path:
    return user_config_path("nightcrew") / "config.toml"


def _registry_file() -> Path:
    return user_config_path("nightcrew") / "projects.json"


class Registry(Document):
    version: int = FORMAT_VERSION
    current: str = ""
    projects: dict[str, str] = Field(default_factory=dict)
    """Folders by name."""

    def named(self, text: str) -> str:
        if name := text if text in self.projects else self.like(text):
            return name
        guess = did_you_mean(text, self.projects)
        raise NeedsPerson(f"There is no project {text}.{guess} `nightcrew project list` shows them.")

    def like(self, text: str) -> str:
        return next((name for name in self.projects if folded(name) == folded(text)), "")

    def folder(self, name: str) -> Path:
        if not (folder := Path(self.projects[name])).is_dir():
            raise NeedsPerson(
                f"The project {name} was at {folder}, which is gone. `nightcrew project delete` forgets it."
            )
        return folder


def read_registry() -> Registry:
    path = _registry_file()
    return reading.parse(Registry, str(path), path.read_bytes() if path.exists() else b"")


@contextmanager
def changing_registry() -> Iterator[Registry]:
    with locked(_registry_file().with_suffix(".lock"), patience=30):
        registry = read_registry()
        yield registry
        write_atomically(_registry_file(), json.dumps(registry.model_dump(), indent=2) + "\n")
