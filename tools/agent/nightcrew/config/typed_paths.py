"""This module reads patterns and paths as people type them, and refuses those that could never match."""

import posixpath
import re
from pathlib import Path

# A backslash separates folders, unless it escapes a character as .gitignore allows.
_SEPARATING_BACKSLASH = re.compile(r"\\(?![\] ?#!]|\[[^\]]*\\\])")
_ON_ONE_MACHINE = re.compile(r"[A-Za-z]:/|~/|\$\{?(HOME|PWD|PROJECT_ROOT)\b")
_SEVERAL_IN_ONE = re.compile(r"\{[^{}]*,[^{}]*\}|[,;] ")
_FILE_NAME_AT_END = re.compile(r"[^/]\.\w+$")
_FOLDERS_OF_HOMES = ("/home/", "/Users/")


def with_slashes(text: str) -> str:
    """Return a path without the spaces around it, and with slashes for backslashes."""
    _refuse_control_characters(text.strip())
    return text.strip().replace("\\", "/")


def inner_path(text: str) -> str:
    """Return a path inside the repository as git writes it, or raise `ValueError`."""
    path = posixpath.normpath(with_slashes(text))
    if path.startswith("/") or path.split("/")[0] in ("..", ".git") or _ON_ONE_MACHINE.match(path):
        raise ValueError("it should be a relative path inside the repository")
    return path


def pattern(text: str) -> str:
    """Return the .gitignore pattern that a person means, or raise `ValueError`."""
    typed = text.strip()
    if not typed or typed.startswith("#"):
        return typed
    _refuse_control_characters(typed)
    negation = "!" if typed.startswith("!") else ""
    body = _SEPARATING_BACKSLASH.sub("/", typed.removeprefix("!").strip())
    if not body:
        raise ValueError("it should have a pattern after the !")
    if _SEVERAL_IN_ONE.search(body):
        raise ValueError("it should be one pattern. Give each as an item of the list")
    if _ON_ONE_MACHINE.match(body):
        raise ValueError("it should be relative to the repository, and not a path on one machine")
    return negation + _normalised(body)


def _normalised(body: str) -> str:
    """Take `.`, `..` and doubled slashes out of a pattern, and keep what its first and last slash mean."""
    path = posixpath.normpath(body.lstrip("/"))
    if path.split("/")[0] == "..":
        raise ValueError("it should not lead out of its folder with ..")
    if path == ".":
        return "/**"
    lost_its_anchor = "/" in body.rstrip("/") and "/" not in path
    start = "/" if body.startswith("/") or lost_its_anchor else ""
    # With a slash after it, a file's name would match nothing.
    end = "/" if body.endswith("/") and not _FILE_NAME_AT_END.search(path) else ""
    return start + path + end


def is_path_on_machine(text: str, root: Path) -> bool:
    """Say whether a pattern starts at the root of a disk, where git would read it from the repository's root."""
    path = text.removeprefix("!")
    if not path.startswith("/") or (root / path.split("/")[1]).exists():
        return False
    return path.startswith(_FOLDERS_OF_HOMES) or Path(path).resolve().is_relative_to(root)


def _refuse_control_characters(text: str) -> None:
    if not text.isprintable():
        raise ValueError("it should hold no control character. TOML reads a backslash as the start of one, so write /")
