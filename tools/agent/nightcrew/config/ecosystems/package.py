"""A package as its manifest describes it, and safe access to manifests of any shape."""

import posixpath
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nightcrew.model import reading
from nightcrew.model.text import one_line


@dataclass(frozen=True)
class Package:
    name: str
    setup: str = ""
    lint: str = ""
    test: str = ""
    coverage: str = ""
    uses_paths: list[str] = field(default_factory=list)
    """Folders that it depends on, from the repository's root."""
    uses_names: list[str] = field(default_factory=list)
    """Dependencies that its workspace resolves by name."""
    is_container: bool = False
    """A workspace root or a folder of tooling, with no code of its own."""


@dataclass(frozen=True)
class Folder:
    root: Path
    path: str

    def __truediv__(self, name: str) -> Path:
        return self.root / self.path / name

    def has(self, *names: str) -> bool:
        return any((self / name).exists() for name in names)

    def to(self, relative: object) -> "Folder":
        return Folder(self.root, posixpath.normpath(posixpath.join(self.path, str(relative).replace("\\", "/"))))

    def upwards(self) -> list["Folder"]:
        """This folder and those above it, up to the repository's root."""
        return [self, *(Folder(self.root, str(parent)) for parent in Path(self.path).parents)]

    def text(self, name: str) -> str:
        return reading.text_of(self.to(name).path, (self / name).read_bytes()) if self.has(name) else ""

    def load(self, name: str, parse: Callable[[str], Any] = tomllib.loads) -> dict[str, Any]:
        text = self.text(name)
        try:
            return table(parse(text)) if text.strip() else {}
        except (ValueError, RecursionError) as error:
            fix = "Correct it, or list the components with their commands in ai_docs/agent/config.toml."
            raise reading.BadFile(self.to(name).path, f"{one_line(str(error), 300)}. {fix}") from None


def table(value: Any, *keys: str) -> dict[str, Any]:
    """The table at `keys`, or an empty one where the manifest has anything else."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def tables(manifest: Any, *names: str) -> dict[str, Any]:
    return {key: value for name in names for key, value in table(manifest, name).items()}


def paths_in(folder: Folder, dependencies: dict[str, Any]) -> list[str]:
    """The folders of dependencies that are written `name = {path = "..."}`."""
    return [folder.to(spec["path"]).path for spec in dependencies.values() if "path" in table(spec)]


def chain(*commands: str) -> str:
    return " && ".join(filter(None, commands))
