"""This module writes the files of `init`, and leaves alone those that a person has edited."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path

from nightcrew.errors import NeedsPerson
from nightcrew.flows.setup import workflows
from nightcrew.flows.setup.init_record import InitRecord, digest
from nightcrew.model import layout
from nightcrew.system.files import write_atomically

_VENDORED_PACKAGE = f"{layout.VENDORED}/nightcrew/"


@dataclass
class Changes:
    """These lists say what `init` did with each file."""

    written: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)
    """These files were edited, and so are left as they are."""
    removed: list[str] = field(default_factory=list)


class FileWriter:
    """The writer tells an edited file from an outdated one by the digest that the last `init` recorded."""

    def __init__(self, root: Path, record: InitRecord, *, force: bool) -> None:
        self._root = root
        self._recorded = record.files
        self._force = force
        self.digests: dict[str, str] = {}
        """These are the digests to record for the next `init`, by path."""
        self.changes = Changes()

    def read(self, name: str) -> str:
        """Return a file's text, or "" if it is absent."""
        path = self._root / name
        if not path.resolve().is_relative_to(self._root):
            raise NeedsPerson(f"{name} lies behind a link that leaves the repository. Remove the link.")
        return path.read_text("utf-8-sig", errors="surrogateescape") if path.exists() else ""

    def is_edited(self, name: str) -> bool:
        """Say whether a file exists, and is not as the last `init` wrote it."""
        return (self._root / name).exists() and _digest(self.read(name)) != self._recorded.get(name)

    def write(self, name: str, text: str) -> None:
        """Write a file, unless it is up to date, or is edited and `force` is not set."""
        if self.read(name) == text and (self._root / name).exists():
            self.digests[name] = _digest(text)
        elif self.is_edited(name) and not self._force:
            self.keep(name)
        else:
            write_atomically(self._root / name, text)
            self.digests[name] = _digest(text)
            self.changes.written.append(name)

    def keep(self, name: str) -> None:
        """Leave an edited file as it is, with its old digest, so that it still counts as edited next time."""
        self.changes.kept.append(name)
        if name in self._recorded:
            self.digests[name] = self._recorded[name]

    def remove_obsolete(self) -> None:
        """Remove the vendored files and workflows that an earlier `init` wrote, and this one has no use for."""
        is_vendoring = any(name.startswith(_VENDORED_PACKAGE) for name in self.digests)
        for name in sorted(self._recorded.keys() - self.digests.keys()):
            path = self._root / name
            if not name.startswith((f"{layout.VENDORED}/", *workflows.FOLDERS)) or not path.is_file():
                continue
            is_module = name.startswith(_VENDORED_PACKAGE)
            # `force` replaces the copy whole, so an edited module that this version no longer has goes too.
            is_replaced = self._force and is_vendoring and is_module
            if self.is_edited(name) and not is_replaced:
                self.keep(name)
                continue
            path.unlink()
            self.changes.removed.append(name)
            if is_module:
                self._remove_emptied_packages(path.parent)

    def _remove_emptied_packages(self, folder: Path) -> None:
        """Remove a folder of the copy, and those above it, once nothing but bytecode is left in them.

        Python would still import such a folder, as a namespace package.
        """
        package = (self._root / _VENDORED_PACKAGE).resolve()
        folder = folder.resolve()
        while folder.is_relative_to(package) and all(entry.name == "__pycache__" for entry in folder.iterdir()):
            shutil.rmtree(folder)
            folder = folder.parent


def _digest(text: str) -> str:
    """Return a file's digest. Steps in the marked place of a workflow do not count as an edit."""
    return digest(workflows.without_own_steps(text))
