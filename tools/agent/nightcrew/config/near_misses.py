"""This module finds files that were meant as the config or a prompt, but have a slightly wrong name or place."""

import posixpath
import re
from collections.abc import Callable
from difflib import SequenceMatcher

from nightcrew.model import layout

ListFolder = Callable[[str], list[str]]
"""This gives the names in a folder of the repository. Those of folders end in a slash."""

_LEAST_SIMILARITY = 0.8
_OTHER_STEMS = {
    "config": ("nightcrew", "configuration", "settings"),
    "developmentprompt": ("development", "developprompt", "devprompt", "developerprompt"),
    "planningprompt": ("planning", "planprompt", "plannerprompt"),
}
# An ending such as .bak or .example sets a file aside on purpose, so it is not among these.
_ENDINGS = {
    "toml": ("", "toml", "toml.txt", "toml.toml", "tml", "tom", "txt", "yaml", "yml", "ini"),
    "md": ("", "md", "md.txt", "md.md", "markdown", "txt"),
}
_CONFIGS_AT_ROOT = ("nightcrew.toml", ".nightcrew.toml")


def near_misses(path: str, list_folder: ListFolder) -> set[str]:
    """Return the other files that a person may have meant to be the one at `path`."""
    folder, name = posixpath.split(path)
    found = set()
    for similar in _similar_folders(folder, list_folder):
        found |= {similar + other for other in list_folder(similar) if _is_similar_name(other, name)}
    for above in _similar_folders(posixpath.dirname(folder), list_folder):
        found |= {above + other for other in list_folder(above) if _letters(other) == _letters(name)}
    if path == layout.CONFIG:
        found |= {other for other in list_folder("") if other.casefold() in _CONFIGS_AT_ROOT}
    return found - {path}


def _similar_folders(folder: str, list_folder: ListFolder) -> list[str]:
    """Return the folders whose paths differ from this one at most in letter case, punctuation or a plural."""
    parents = [""]
    for wanted in folder.split("/"):
        children = []
        for parent in parents:
            children += [parent + name for name in list_folder(parent) if _is_similar_folder(name, wanted)]
        parents = children
    return parents


def _is_similar_folder(name: str, wanted: str) -> bool:
    return name.endswith("/") and _letters(name).removesuffix("s") == _letters(wanted).removesuffix("s")


def _is_similar_name(name: str, wanted: str) -> bool:
    stem, _, ending = name.casefold().strip().removeprefix(".").partition(".")
    wanted_stem, _, wanted_ending = wanted.partition(".")
    if name.endswith("/") or ending not in _ENDINGS[wanted_ending]:
        return False
    typed = _letters(stem)
    meant = _letters(wanted_stem)
    if typed in _OTHER_STEMS[meant]:
        return True
    # A word or a number more, as in old_config.toml or config2.toml, is no slip.
    could_be_slip = typed.isalpha() and abs(len(typed) - len(meant)) <= 1
    return could_be_slip and SequenceMatcher(None, typed, meant).ratio() >= _LEAST_SIMILARITY


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())
