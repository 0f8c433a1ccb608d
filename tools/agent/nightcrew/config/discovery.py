"""Finding components by their manifests."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import Path, PurePosixPath

from nightcrew.config.ecosystems import dart, go, node, python, rust
from nightcrew.config.ecosystems.package import Folder, Package
from nightcrew.config.settings import RESERVED_NAMES

# Where a folder has several manifests, the first one here that describes code wins.
_READERS = {ecosystem.MANIFEST: ecosystem.read for ecosystem in (dart, rust, go, python, node)}
MANIFESTS = tuple(_READERS)
_NOT_COMPONENTS = {
    *("node_modules", "vendor", "third_party", "example", "examples", "templates", "__brick__"),
    *("test", "tests", "testdata", "fixtures", "test_fixtures"),
}


def package_at(root: Path, path: str) -> Package | None:
    folder = Folder(root, path)
    packages = [read(folder) for manifest, read in _READERS.items() if folder.has(manifest)]
    return min(packages, key=lambda package: package.is_container, default=None)


def find_packages(root: Path, manifests: Iterable[str]) -> dict[str, Package]:
    """Packages by folder. One inside another, such as a Flutter app's web/package.json, is part of it."""
    folders = {PurePosixPath(manifest).parent for manifest in manifests}
    found: dict[str, Package] = {}
    for folder in sorted(folders, key=lambda folder: (len(folder.parts), folder)):
        hidden = any(part in _NOT_COMPONENTS or part.startswith(".") for part in folder.parts)
        outer = (found[str(parent)] for parent in folder.parents[:-1] if str(parent) in found)
        if not hidden and all(each.is_container for each in outer) and (package := package_at(root, str(folder))):
            found[str(folder)] = package
    holders = {str(parent) for path in found for parent in PurePosixPath(path).parents}
    return {path: package for path, package in found.items() if not (package.is_container and path in holders)}


def name_packages(packages: dict[str, Package], stored: Collection[str]) -> dict[str, str]:
    """Names by folder. A name that already has state is kept, so that a new package renames nothing."""
    full = {path: _slug(PurePosixPath(path).name or package.name) for path, package in packages.items()}
    prefix = _common_prefix([name for path, name in full.items() if path != "."])
    names = {}
    for path, name in full.items():
        endings = (name[match.end() :] for match in re.finditer("^|[_-]", name))
        usual = name.removeprefix(prefix) if path != "." else name
        kept = (each for each in endings if each in stored and (each == name or each not in full.values()))
        names[path] = usual if usual in stored else next(kept, usual)
    for fallback in (
        full,
        {path: _slug(path.replace("/", "_")) + "_" * (path in RESERVED_NAMES) for path in full},
    ):
        uses = Counter([*names.values(), *RESERVED_NAMES])
        names = {path: name if uses[name] == 1 else fallback[path] for path, name in names.items()}
    return names


def _slug(text: str) -> str:
    # A Go module or a scoped npm package is named by its last part, without a major version.
    last = re.sub(r"/v\d+$", "", text).rpartition("/")[2]
    return re.sub(r"[^\w-]+", "_", last).strip("_-") or "project"


def _common_prefix(names: list[str]) -> str:
    """The longest "mnemo_cards_" that most names start with, and that leaves each of them a real word."""
    prefixes = Counter(name[: match.end()] for name in names for match in re.finditer("[_-]", name))
    usable = (
        prefix
        for prefix, count in prefixes.items()
        if count >= 2 and 2 * count > len(names)
        if not any(re.fullmatch(r"v?\d*", name.removeprefix(prefix)) for name in names if name.startswith(prefix))
    )
    return max(usable, key=lambda prefix: (prefixes[prefix], len(prefix)), default="")
