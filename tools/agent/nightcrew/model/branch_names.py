"""This module names the branches of kept work. Git stores a branch as a file, so `a` and `a/b` cannot both exist."""

import re
from collections.abc import Iterable

from nightcrew.model import layout

WORK_FOLDERS = (layout.WORK_BRANCHES, "nightcrew-work", "nightcrew-work-2")
"""Work is kept under the first of these that no branch is in the way of."""
COMMON_START = "nightcrew"
"""Every branch that can be in the way of kept work starts with this."""


def in_the_way(name: str, branches: Iterable[str]) -> list[str]:
    """Return those of the branches that keep one with this name from existing. Some file systems ignore case."""
    wanted = name.lower()
    found = set()
    for branch in branches:
        existing = branch.lower()
        if wanted.startswith(f"{existing}/") or existing.startswith(f"{wanted}/"):
            found.add(branch)
    return sorted(found)


def blocks_usual_folder(branch: str) -> bool:
    """Say whether a branch has the name of a folder in nightcrew/work/COMPONENT/ID/COMMIT."""
    return bool(re.fullmatch(r"nightcrew(/work(/[^/]+){0,2})?", branch, re.I))


def free_work_branch(slug: str, commit: str, branches: list[str]) -> str | None:
    """Return a name for the branch that keeps a commit, unless these branches are in the way of every one."""
    for folder in WORK_FOLDERS:
        name = f"{folder}/{slug}/{commit[:10]}"
        if not in_the_way(name, branches):
            return name
    return None


def slug_in(branch: str) -> str | None:
    """Return the COMPONENT/ID in the name of a kept branch, or None for any other branch."""
    for folder in WORK_FOLDERS:
        if branch.startswith(f"{folder}/"):
            return branch.removeprefix(f"{folder}/").rpartition("/")[0] or None
    return None


def commit_in(branch: str) -> str:
    """Return the start of the id of the commit that a kept branch was made for."""
    return branch.rpartition("/")[2]
