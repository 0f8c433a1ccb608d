"""Files that hold both code and tests: one version's tests, put on another version's code."""

import json
import posixpath
import re
from collections.abc import Callable
from functools import partial

_TEST_KEYS = ("scripts", "jest", "mocha", "ava", "c8", "nyc")
# Each goes on to the next heading.
_PYTEST_SECTIONS = re.compile(
    rb"""(?m)^[ \t]*\[(?:["']?tool["']?[.:]["']?(?:pytest|coverage)|coverage:|[^\]\n]*pytest11)[^\]\n]*\].*"""
    rb"""(?:\n(?![ \t]*\[+[\w"' .:-]+\]+[ \t\r]*(?:#.*)?$).*)*\n?"""
)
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
    if name in ("pyproject.toml", "setup.cfg"):
        return partial(_blocks, _PYTEST_SECTIONS)
    return _package_json if name == "package.json" else None


def _blocks(pattern: re.Pattern[bytes], code: bytes, tests: bytes) -> bytes:
    present, wanted = ([block.strip() for block in pattern.findall(each)] for each in (code, tests))
    return code if present == wanted else b"\n\n".join([pattern.sub(b"", code), *wanted]) + b"\n"


def _package_json(code: bytes, tests: bytes) -> bytes:
    try:
        manifest, other = dict(json.loads(code)), dict(json.loads(tests))
    except (ValueError, TypeError, RecursionError):
        return code
    grafted = {key: value for key, value in manifest.items() if key not in _TEST_KEYS}
    grafted |= {key: other[key] for key in _TEST_KEYS if key in other}
    return code if grafted == manifest else json.dumps(grafted, indent=2).encode()
