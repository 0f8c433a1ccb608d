"""Python: pyproject.toml."""

import re
import shlex
from typing import Any

from nightcrew.config.ecosystems.package import Folder, Package, chain, paths_in, table

MANIFEST = "pyproject.toml"
_TEST_GROUPS = ("dev", "test", "tests", "testing")


def read(folder: Folder) -> Package:
    manifest = folder.load(MANIFEST)
    project, poetry = table(manifest, "project"), table(manifest, "tool", "poetry")
    sources = table(manifest, "tool", "uv", "sources") | table(poetry, "dependencies")
    linted = "ruff" in table(manifest, "tool") or folder.has("ruff.toml", ".ruff.toml")
    setup, python = _environment(folder, manifest, ["pytest", *(["ruff"] if linted else [])])
    return Package(
        name=str(project.get("name") or poetry.get("name") or ""),
        setup=setup,
        lint=f"{python} -m ruff check ." if linted else "",
        test=f"{python} -m pytest --continue-on-collection-errors --junitxml={{report}}",
        uses_paths=paths_in(folder, sources),
        uses_names=[name for name, spec in sources.items() if table(spec).get("workspace")],
        is_container=not (project or poetry) or "workspace" in table(manifest, "tool", "uv"),
    )


def _environment(folder: Folder, manifest: dict[str, Any], tools: list[str]) -> tuple[str, str]:
    """The setup command, and the Python that it gives.

    A package gets an environment of its own: in the user's, an editable install would test the user's
    checkout instead of the candidate.
    """
    if "uv" in table(manifest, "tool") or any(each.has("uv.lock") for each in folder.upwards()):
        return "uv sync --all-extras", " ".join(["uv run", *(f"--with {tool}" for tool in tools), "python"])
    if folder.has("poetry.lock") or "poetry" in table(manifest, "tool"):
        return "poetry install --no-interaction", "poetry run python"
    wanted = [f"-r{name}" for name in ("requirements.txt", "requirements-dev.txt") if folder.has(name)]
    extras = table(manifest, "project", "optional-dependencies")
    if "build-system" in manifest:
        named = ",".join(name for name in _TEST_GROUPS if name in extras)
        wanted += ["-e", f".[{named}]" if named else "."]
    else:
        wanted += _requirements(table(manifest, "project"), "dependencies") + _requirements(extras, *_TEST_GROUPS)
    wanted += _requirements(table(manifest, "dependency-groups"), *_TEST_GROUPS)
    source = "PYTHONPATH=src " if folder.has("src") and "build-system" not in manifest else ""
    if not wanted:
        return "", f"{source}python3"
    install = f".venv/bin/python -m pip install --quiet {shlex.join(dict.fromkeys([*wanted, *tools]))}"
    return chain("(test -d .venv || python3 -m venv .venv)", install), f"{source}.venv/bin/python"


def _requirements(groups: dict[str, Any], *names: str) -> list[str]:
    listed = (item for name in names if isinstance(groups.get(name), list) for item in groups[name])
    return [item for item in listed if isinstance(item, str) and re.match(r"\w", item)]
