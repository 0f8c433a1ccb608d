"""Which files are tests, or decide how tests are run."""

import json
import posixpath
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from pathspec import PathSpec

from nightcrew.judge.protection import exactly, patterns
from nightcrew.judge.scripts import scripts_run_by
from nightcrew.model.component import Component, Components
from nightcrew.model.task import Task
from nightcrew.system.git.repository import Repository

_JS = ("js", "jsx", "cjs", "mjs", "ts", "tsx", "cts", "mts")
DEFAULTS = {
    "all": (
        *("test/", "tests/", "testdata/", "Makefile", "GNUmakefile", "*.mk", "justfile", "Taskfile.y*ml"),
        *("test_*.sh", "*_test.sh", "*.bats"),
    ),
    "Dart and Flutter": (
        *("*_test.dart", "integration_test/", "test_driver/", "dart_test.yaml", "flutter_test_config.dart"),
    ),
    "pytest": (
        *("test_*.py", "*_test.py", "test.py", "tests.py", "conftest.py", "*.ambr", "__snapshots__/"),
        *("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini", "noxfile.py", ".coveragerc"),
        # Python would load these in place of the runner, or before it.
        *("/pytest.py", "/pytest/", "/_pytest/", "/unittest.py", "/unittest/", "sitecustomize.py", "usercustomize.py"),
    ),
    "vitest, jest and node": (
        *(f"{stem}.{ending}" for stem in ("*[._-]test", "*.spec", "test-*", "test", "setupTests") for ending in _JS),
        *("__tests__/", "__mocks__/", "*.snap", "jest.*.*", "vitest.*.*", "vite.config.*", ".mocharc*", ".npmrc"),
    ),
    "Go": ("*_test.go",),
    "Rust": ("tests.rs", "*_tests.rs", "**/.cargo/config*", "nextest.toml"),
}
_EVERYWHERE = [line for lines in DEFAULTS.values() for line in lines]
LINT_SETTINGS = (
    *("ruff.toml", ".ruff.toml", ".flake8", "mypy.ini", ".mypy.ini", ".pylintrc", "pylintrc", "pyrightconfig.json"),
    *(".eslintrc*", "eslint.config.*", ".eslintignore", ".prettierrc*", ".prettierignore", "biome.json*"),
    *("analysis_options.yaml", ".golangci.*", "clippy.toml", ".clippy.toml", ".shellcheckrc"),
)


class TestFiles:
    def __init__(self, components: Components, scripts: Iterable[str], collected: Mapping[str, list[str]]) -> None:
        """`collected` holds, by component, the patterns that its runner is told to collect."""
        self._scripts = set(scripts)
        self._components, self._unowned = components, patterns(_EVERYWHERE, "test_files")
        self._specs = {
            c.name: patterns([*_EVERYWHERE, *collected.get(c.name, ()), *c.test_files], "test_files")
            for c in components
        }

    def __contains__(self, path: str) -> bool:
        owners = self._components.owners(path)
        if path in self._scripts:
            return True
        if not owners:
            return self._unowned.match_file(path.casefold())
        return any(self._specs[c.name].match_file(path.removeprefix(c.prefix).casefold()) for c in owners)


def scripts_of(repository: Repository, commit: str, component: Component, command: str) -> set[str]:
    """Those that a gate runs, itself or by way of package.json or a Makefile."""
    commands = [command]
    if re.search(r"\b(npm|pnpm|yarn|bun)\b", command):
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            scripts = json.loads(_file(repository, commit, component, "package.json"))["scripts"]
            commands += [str(script) for name, script in scripts.items() if "test" in name or name in command.split()]
    if re.search(r"\bmake\b", command):
        makefile = _file(repository, commit, component, "Makefile").decode(errors="replace")
        rules = re.findall(r"(?m)^([\w-]+) *:.*\n((?:\t.*\n?)+)", makefile)
        recipes = (recipe for target, recipe in rules if "test" in target or target in command.split())
        commands += [line.lstrip("\t@-") for recipe in recipes for line in recipe.splitlines()]
    return {path for each in commands for path in scripts_run_by(each, component.path)}


def collected_by_pytest(repository: Repository, commit: str, component: Component) -> list[str]:
    """`python_files`, unless it takes in all code."""
    names = ("pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")
    text = b"\n".join(_file(repository, commit, component, name) for name in names).decode(errors="replace")
    values = re.findall(r"python_files *= *(\[[^\]]*\]|.*(?:\n[ \t]+\S.*)*)", text)
    return [each for each in re.findall(r"[\w*?/.-]+\.py\b", " ".join(values)) if not re.fullmatch(r"[*/]+\.py", each)]


def _file(repository: Repository, commit: str, component: Component, name: str) -> bytes:
    return next(iter(repository.read([f"{commit}:{component.prefix}{name}"]).values()), b"")


def may_change(task: Task, home: Component) -> PathSpec[Any]:
    """Planners write files, folders, globs and test ids, from the component's folder or from the root."""
    lines = []
    for entry in task.may_change_tests:
        name = entry.partition("::")[0].strip().replace("\\", "/").lstrip("/")
        paths = {posixpath.normpath(home.prefix + name), *([name] if name.startswith(home.prefix) else [])}
        for path in paths if name else ():
            lines += ["*"] if path == "." else [exactly(path), f"/{path}"]
        lines += [f"/{home.prefix}**/{name}"] if name and "/" not in name else []
    return patterns(lines, "may_change_tests")
