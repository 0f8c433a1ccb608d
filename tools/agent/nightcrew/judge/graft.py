"""Files that hold both code and tests: one version's tests, put on another version's code."""

import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Collection, Iterable
from copy import deepcopy
from functools import partial, reduce

_TEST_KEYS = ("scripts", "jest", "mocha", "ava", "c8", "nyc")
# Each goes on to the next heading.
_PYTEST_SECTIONS = re.compile(rb"(?m)^\[(?:tool:pytest|coverage:[^\]\n]*)\].*(?:\n(?!\[).*)*\n?")
_LINT_SECTIONS = re.compile(rb"(?m)^\[(?:flake8|pycodestyle|mypy|pylint|isort)[^\]\n]*\].*(?:\n(?!\[).*)*\n?")
_PYTEST_TABLES = (("tool", "pytest"), ("tool", "coverage"), ("project", "entry-points", "pytest11"))
_LINT_TABLES = tuple(("tool", name) for name in ("ruff", "mypy", "pylint", "black", "isort", "pyright", "flake8"))
# As rustfmt lays them out.
_RUST_MODULES = re.compile(rb"(?m)^#\[cfg\(test\)\]\s*(?:#\[.*\s*)*(?:pub\S* )?mod \w+ \{\r?\n(?:(?!\}).*\n)*\}\r?\n?")


def is_mixed(path: str) -> bool:
    return _grafter(path) is not None


def graft(path: str, code: bytes, tests: bytes) -> bytes:
    """`code` itself, if the two hold the same tests."""
    grafter = _grafter(path)
    return grafter(code, tests) if grafter else code


def _grafter(path: str) -> Callable[[bytes, bytes], bytes] | None:
    name = posixpath.basename(path)
    if name.endswith(".rs"):
        return partial(_blocks, _RUST_MODULES)
    return {
        "pyproject.toml": partial(_tables, _PYTEST_TABLES),
        "setup.cfg": partial(_blocks, _PYTEST_SECTIONS),
        "package.json": partial(_keys, _TEST_KEYS),
    }.get(name)


def lint_grafter(path: str) -> Callable[[bytes, bytes], bytes] | None:
    """The same, for a linter's settings in a manifest."""
    return {
        "pyproject.toml": partial(_tables, _LINT_TABLES),
        "Cargo.toml": partial(_tables, (("lints",), ("workspace", "lints"))),
        "setup.cfg": partial(_blocks, _LINT_SECTIONS),
        "package.json": partial(_keys, ("eslintConfig", "eslintIgnore", "prettier", "scripts")),
    }.get(posixpath.basename(path))


def _tables(paths: Iterable[tuple[str, ...]], code: bytes, tests: bytes) -> bytes:
    try:
        manifest, other = (tomllib.loads(each.decode("utf-8-sig")) for each in (code, tests))
        before = deepcopy(manifest)
        for *parents, key in paths:
            wanted, present = (reduce(lambda t, name: t.get(name, {}), parents, each) for each in (other, manifest))
            if key in wanted:
                reduce(lambda table, name: table.setdefault(name, {}), parents, manifest)[key] = wanted[key]
            else:
                present.pop(key, None)
    except (ValueError, TypeError, AttributeError, RecursionError):
        return code
    if manifest == before:
        return code
    import tomlkit  # Seldom needed.

    return tomlkit.dumps(manifest).encode()


def _blocks(pattern: re.Pattern[bytes], code: bytes, tests: bytes) -> bytes:
    present, wanted = ([block.strip() for block in pattern.findall(each)] for each in (code, tests))
    return code if present == wanted else b"\n\n".join([pattern.sub(b"", code), *wanted]) + b"\n"


def _keys(keys: Collection[str], code: bytes, tests: bytes) -> bytes:
    try:
        manifest, other = dict(json.loads(code)), dict(json.loads(tests))
    except (ValueError, TypeError, RecursionError):
        return code
    grafted = {key: value for key, value in manifest.items() if key not in keys}
    grafted |= {key: other[key] for key in keys if key in other}
    return code if grafted == manifest else json.dumps(grafted, indent=2).encode()
