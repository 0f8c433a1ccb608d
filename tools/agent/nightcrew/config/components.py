"""The project's components: those in the config, or else those that its manifests show."""

from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from nightcrew.config import discovery
from nightcrew.config.ecosystems.package import Package
from nightcrew.config.settings import ComponentSettings, Settings
from nightcrew.model import layout
from nightcrew.model.component import Component, Components
from nightcrew.model.reading import BadFile
from nightcrew.model.text import did_you_mean, listed
from nightcrew.system.git.repository import Repository

_COMMANDS = ("setup", "lint", "test", "coverage")


def discover(repository: Repository, *, untracked: bool = False, strict: bool = True) -> dict[str, str]:
    """The folders of the packages, by the names that they would have as components."""
    root, patterns = repository.root, [f":(glob)**/{name}" for name in discovery.MANIFESTS]
    which = ["--cached", "--others", "--exclude-standard"] if untracked else []
    listing = repository.git.but(GIT_LITERAL_PATHSPECS="0")("ls-files", "-z", *which, "--", *patterns)
    stored = {path.parent.name for path in root.glob(f"{layout.FOLDER}/*/*.json")}
    try:
        names = discovery.name_packages(discovery.find_packages(root, listing.fields), stored)
    except BadFile:
        if strict:
            raise
        return {}
    return {name: path for path, name in names.items()} or {"project": "."}


def suggested_commands(root: Path, path: str) -> list[str]:
    """Those that the manifest in a folder calls for, if there is one that can be read."""
    with suppress(BadFile):
        if package := discovery.package_at(root, path):
            return [package.setup, package.lint, package.test]
    return []


def load_components(repository: Repository, settings: Settings, *, untracked: bool = False) -> Components:
    root = repository.root
    discovered = cache(lambda: discover(repository, untracked=untracked))
    tables = settings.components or dict.fromkeys(discovered(), ComponentSettings())
    paths = {}
    for name, table in tables.items():
        if "path" in table.model_fields_set:
            paths[name] = table.path
        else:
            own_folder = name if (root / name).is_dir() or len(tables) > 1 else "."
            paths[name] = discovered().get(name, own_folder)
    packages = {name: _package(root, paths[name], table) for name, table in tables.items()}
    components = [_component(name, table, paths, packages) for name, table in tables.items()]
    return _checked(components, tables)


def _package(root: Path, path: str, table: ComponentSettings) -> Package:
    try:
        return discovery.package_at(root, path) or Package("")
    except BadFile:
        # With its commands given, a component does not stand or fall with its manifest.
        if "test" in table.model_fields_set:
            return Package("")
        raise


def _component(name: str, table: ComponentSettings, paths: dict[str, str], packages: dict[str, Package]) -> Component:
    package = packages[name]
    # Whoever writes their own `test` has their own set-up too, which a guessed one would only disturb.
    values: dict[str, Any] = {} if table.test else {key: getattr(package, key) for key in _COMMANDS}
    values["depends_on"] = [
        other
        for other in paths
        if other != name and (paths[other] in package.uses_paths or packages[other].name in package.uses_names)
    ]
    values |= table.model_dump(exclude_unset=True, exclude={"agent"}) | {"path": paths[name]}
    values |= {key: tuple(value) for key, value in values.items() if isinstance(value, list)}
    return Component(name, **values)


def _checked(components: list[Component], tables: dict[str, ComponentSettings]) -> Components:
    for component in components:
        for other in component.depends_on:
            if other not in tables:
                raise BadFile(
                    layout.CONFIG,
                    f"components.{component.name}.depends_on names {other}, which is not a component."
                    f"{did_you_mean(other, tables)} The components are: {listed(tables, 50)}.",
                )
    used = {other for component in components for other in component.depends_on}
    undecided = {name for name, table in tables.items() if "shared" not in table.model_fields_set}
    components = [replace(c, shared=True) if c.name in used & undecided else c for c in components]
    try:
        return Components(_without_inferred_cycles(components, tables))
    except ValueError as error:
        raise BadFile(layout.CONFIG, f"in the components' depends_on, {error}") from None


def _without_inferred_cycles(components: list[Component], tables: dict[str, ComponentSettings]) -> list[Component]:
    """Packages may depend on each other for their tests. Of such a pair, the first edge is kept."""
    written = {name for name, table in tables.items() if "depends_on" in table.model_fields_set}
    edges = {c.name: list(c.depends_on) if c.name in written else [] for c in components}
    for component in components:
        for other in () if component.name in written else component.depends_on:
            reached = [other]
            for name in reached:
                reached += [each for each in edges[name] if each not in reached]
            if component.name not in reached:
                edges[component.name].append(other)
    return [replace(component, depends_on=tuple(edges[component.name])) for component in components]
