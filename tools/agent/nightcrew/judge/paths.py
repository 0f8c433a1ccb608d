"""This module finds the paths that a remote may refuse, or that a checkout on macOS or Windows cannot hold."""

import posixpath
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cache

from nightcrew.model.work import Work
from nightcrew.system.git.repository import Repository
from nightcrew.system.git.trees import LINK, SUBMODULE, Change

_GITMODULES = ".gitmodules"
_GITATTRIBUTES = ".gitattributes"
_FOLDERS_NAMED = 3
# HFS+ passes over these invisible characters when it compares names.
_IGNORED_BY_MACOS = re.compile("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")
# Windows gives a long name a short one too, and passes over dots, spaces and a stream's name at the end.
_WINDOWS_ENDING = r"[. ]*(:.*)?"
_LIKE_GIT = re.compile(rf"(\.git|git~1){_WINDOWS_ENDING}", re.S)
_LIKE_GITMODULES = re.compile(
    rf"(\.gitmodules|gitmod~[1-4]|(?=[^. :]{{8}}(?![^. :]))(g|gi|gi7|gi7e|gi7eb|gi7eba)?~[1-9]\d*){_WINDOWS_ENDING}",
    re.S,
)
# `git fsck` also reads these two files, and refuses what has been used to attack a clone.
_REFUSED_CONTENT = {
    _GITMODULES: re.compile(
        rb'^\s*((url|path)\s*=\s*"?-|update\s*=\s*"?!|url\s*=.*%0a|\[submodule\s+"([^"]*[/\\])?\.\.[/\\"])',
        re.I | re.M,
    ),
    _GITATTRIBUTES: re.compile(rb"^.{2048}", re.M),
}


def refused_by_git(repository: Repository, changes: Sequence[Change]) -> list[str]:
    """Return the written paths that `git fsck --strict` refuses, or that could pass for git's own files."""
    refused = []
    for path, old, new in changes:
        if new is None:
            continue
        is_plain_file = new.mode not in (LINK, SUBMODULE)
        is_new = old is None or old.mode != new.mode
        has_refused_name = is_new and passes_for_git_file(path, is_plain_file=is_plain_file)
        if has_refused_name or (is_plain_file and _has_refused_content(repository, path, new.id)):
            refused.append(path)
    return refused


def passes_for_git_file(path: str, *, is_plain_file: bool) -> bool:
    """Say whether a part of a path could be taken for `.git` or `.gitmodules`, other than a true `.gitmodules`."""
    names = path.split("/")
    if is_plain_file and names[-1] in (_GITMODULES, _GITATTRIBUTES):
        names.pop()
    if _GITATTRIBUTES in names[:-1] or (is_plain_file and _GITATTRIBUTES in names):
        # Git refuses a folder of that name.
        return True
    for name in names:
        # To Windows, a backslash parts folders.
        for part in _IGNORED_BY_MACOS.sub("", name).lower().split("\\"):
            if _LIKE_GIT.fullmatch(part) or _LIKE_GITMODULES.fullmatch(part):
                return True
    return False


def _has_refused_content(repository: Repository, path: str, blob: str) -> bool:
    pattern = _REFUSED_CONTENT.get(posixpath.basename(path))
    return pattern is not None and pattern.search(repository.read([blob])[blob]) is not None


def colliding(repository: Repository, work: Work, changes: Sequence[Change]) -> list[str]:
    """Return the added files with a new name in their path that differs from another only in case or Unicode form."""

    @cache
    def new_collisions_in(folder: str) -> set[str]:
        names = _names_in(repository, work.commit, folder)
        counts = Counter(map(_folded, names))
        return {name for name in names if counts[_folded(name)] > 1} - _names_in(repository, work.base, folder)

    paths = []
    for path in added_files(changes):
        names = path.split("/")
        if any(name in new_collisions_in("/".join(names[:depth])) for depth, name in enumerate(names)):
            paths.append(path)
    return paths


def _names_in(repository: Repository, commit: str, folder: str) -> set[str]:
    return {name.removesuffix("/") for name in repository.names(commit, folder)}


def _folded(name: str) -> str:
    visible = _IGNORED_BY_MACOS.sub("", name)
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", visible).casefold())


def added_files(changes: Sequence[Change]) -> list[str]:
    """Return the paths that the changes add."""
    return [change.path for change in changes if change.old is None]


def fullest_folders(paths: Sequence[str]) -> list[str]:
    """Name the folders that hold most of the paths, each with its count. They are told apart two levels deep."""
    by_folder: dict[str, list[str]] = {}
    for path in paths:
        folder = posixpath.dirname(path)
        by_folder.setdefault("/".join(folder.split("/")[:2]), []).append(folder)
    fullest = sorted(by_folder.values(), key=len, reverse=True)[:_FOLDERS_NAMED]
    return [f"{posixpath.commonpath(folders) or '.'}/ ({len(folders):,})" for folders in fullest]
