"""The config and the vendored copy that `init` writes."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import tomlkit

import nightcrew
from nightcrew import templates
from nightcrew.model import layout
from nightcrew.model.component import Component, Components
from nightcrew.model.document import FORMAT_VERSION

BESIDE_THE_PACKAGE = ("agent_orchestrator.py", "planning_agent.py", "requirements.txt", "LICENSE")
_PACKAGE_FILES = (".py", ".j2", ".md", ".toml", ".txt")
_HOUSEKEEPING = {
    ".gitignore": "# The project's own rules must not drop any of these files.\n!*\n__pycache__/\n.*/\n.DS_Store\n",
    "ruff.toml": '# A vendored copy, which the project\'s linter should leave alone.\nexclude = ["*"]\n',
}


def config(given: Mapping[str, Any], components: Components) -> str:
    """`given` holds the values of an existing config, all of which are kept."""
    tables = given.get("components") or {each.name: _table(each) for each in components}
    top = {**given, "version": FORMAT_VERSION}
    return templates.render("config.toml.j2", {"toml": _toml}, top=top, components=tables)


def with_values(config: str, values: Iterable[tuple[str, str, object]]) -> str:
    """The rest stays as the person wrote it."""
    document = tomlkit.parse(config)
    for table, key, value in values:
        present = document.setdefault(table, tomlkit.table())
        if key == "cli" and present.get(key, "cursor") != value:
            # They belong to the CLI that is replaced.
            for stale in ("model", "command", "args"):
                present.pop(stale, None)
        present[key] = value
    return tomlkit.dumps(document)


def vendored() -> dict[str, str]:
    package = Path(nightcrew.__file__).parent
    paths = sorted(path for path in package.rglob("*") if path.suffix in _PACKAGE_FILES)
    files = {f"nightcrew/{path.relative_to(package).as_posix()}": path.read_text("utf-8") for path in paths}
    files |= {name: templates.read(f"vendored/{name}.txt") for name in BESIDE_THE_PACKAGE}
    return {f"{layout.VENDORED}/{name}": text for name, text in (files | _HOUSEKEEPING).items()}


def _table(component: Component) -> dict[str, object]:
    usual = {"name": component.name, "require_evidence": "checked"}
    return {key: value for key, value in asdict(component).items() if value and value != usual.get(key)}


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_toml(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
