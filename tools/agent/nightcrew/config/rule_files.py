"""The config and the prompts are the rules. The tip's apply, unless the person has edited one in their checkout."""

import os
import posixpath
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from nightcrew.config.near_misses import near_misses
from nightcrew.errors import NeedsPerson
from nightcrew.model import layout
from nightcrew.model.reading import BadFile
from nightcrew.model.text import listed
from nightcrew.system.git.repository import Repository
from nightcrew.system.git.trees import LINK

PLANNING_PROMPT = f"{layout.PROMPTS}/planning_prompt.md"
DEVELOPMENT_PROMPT = f"{layout.PROMPTS}/development_prompt.md"
PATHS = (layout.CONFIG, PLANNING_PROMPT, DEVELOPMENT_PROMPT)

Versions = dict[str, bytes | None]
"""This gives the content of each rule file, with Unix line ends. It is None where there is no such file."""

_MOST_LINKS = 8
_MOST_EARLIER_VERSIONS = 50


@dataclass(frozen=True)
class RuleFiles:
    """These are the config and the prompts that apply, and where each came from."""

    repository: Repository
    tip: str | None
    """This is None if the branch has no known commit. All files are then the checkout's."""
    base: str | None
    """The checkout's files are compared with this commit, to find the person's edits."""
    in_checkout: Versions
    at_tip: Versions
    edited: list[str] = field(default_factory=list)
    """The checkout's version of these files applies."""
    collisions: list[str] = field(default_factory=list)
    """The tip has changed these edited files too."""

    def content(self, path: str) -> bytes:
        """Return the version of a file that applies, or raise if another file was meant to be this one."""
        content = self.in_checkout[path] if path in self.edited else self.at_tip[path]
        for other in sorted(self._near_misses(path)):
            if content is None or other.casefold() == path:
                advice = "Give it that name, or remove it if it is something else."
                raise BadFile(other, f"nightcrew does not read this file, but only {path}.", advice=advice)
        return content or b""

    def changed_at(self, commit: str) -> bool:
        """Say whether a commit has other rule files than the tip from which these were read."""
        return commit != self.tip and _versions_at(self.repository, commit) != self.at_tip

    def collision(self, tip_name: str) -> NeedsPerson | None:
        """Return the error that names the files which both the person and the tip have changed, if there are any."""
        if not self.collisions:
            return None
        return NeedsPerson(
            f"{listed(self.collisions)}: you have edited this in your checkout, and {tip_name} has changed it too.",
            advice=f"Merge {tip_name} into your checkout, or drop your edit with "
            f"`git restore --source={tip_name} -- {' '.join(self.collisions)}`.",
        )

    def _near_misses(self, path: str) -> set[str]:
        """Return the misnamed files that are left if the person's changes are put on the tip."""
        in_checkout = near_misses(path, cache(partial(_names_on_disk, self.repository.root)))
        if self.tip == self.base:
            return in_checkout
        at_tip = self._near_misses_at(self.tip, path)
        at_base = self._near_misses_at(self.base, path)
        return (in_checkout & at_tip) | ((in_checkout | at_tip) - at_base)

    def _near_misses_at(self, commit: str | None, path: str) -> set[str]:
        return near_misses(path, partial(self.repository.names, commit)) if commit else set()


def read_rule_files(repository: Repository, tip: str | None) -> RuleFiles:
    """Read the rule files at the tip and in the checkout, and work out which of them the person has edited."""
    in_checkout = {path: read_in_checkout(repository.root, path) for path in PATHS}
    if tip is None:
        return RuleFiles(repository, None, None, in_checkout, in_checkout)
    base = _base(repository, tip)
    at_tip = _versions_at(repository, tip)
    at_base = _versions_at(repository, base) if base else dict.fromkeys(PATHS)
    edited = []
    collisions = []
    for path in PATHS:
        if in_checkout[path] is None and at_base[path] is not None and _is_left_out_of_checkout(repository, path):
            in_checkout[path] = _read_at(repository, "HEAD", path)
        if in_checkout[path] in (at_base[path], at_tip[path]):
            continue
        if at_tip[path] == at_base[path]:
            edited.append(path)
        elif in_checkout[path] not in _earlier_versions(repository, base, tip, path):
            edited.append(path)
            collisions.append(path)
    return RuleFiles(repository, tip, base, in_checkout, at_tip, edited, collisions)


def read_in_checkout(root: Path, path: str) -> bytes | None:
    """Return a file of the checkout with Unix line ends, or None if there is no such file."""
    file = root / path
    if file.is_dir():
        raise BadFile(path, "this is a folder.", advice="Put a file in its place.")
    return _with_unix_line_ends(file.read_bytes()) if file.is_file() else None


def _base(repository: Repository, tip: str) -> str | None:
    """Return the checkout's merge base with the tip. A shallow clone may have none, and HEAD then stands for it."""
    head = repository.resolve("HEAD")
    if head in (None, tip):
        return head
    return repository.object_git.attempt("merge-base", "HEAD", tip).text or head


def _versions_at(repository: Repository, commit: str) -> Versions:
    return {path: _read_at(repository, commit, path) for path in PATHS}


def _earlier_versions(repository: Repository, base: str | None, tip: str, path: str) -> list[bytes | None]:
    """Return the versions that the branch has had since `base`. An edit that is one of them has been merged."""
    commits = f"{base}..{tip}" if base else tip
    listing = repository.object_git("rev-list", f"--max-count={_MOST_EARLIER_VERSIONS}", commits, "--", path)
    return [_read_at(repository, commit, path) for commit in listing.text.split()]


def _read_at(repository: Repository, commit: str, path: str) -> bytes | None:
    """Return a file of a commit as a checkout would give it, through a link to it or to its folder."""
    for _ in range(_MOST_LINKS):
        if path.startswith(("/", "../")):
            return read_in_checkout(repository.root, path)
        folder, name = posixpath.split(path)
        is_folder_a_link = folder == layout.PROMPTS and "prompts" in repository.names(commit, layout.FOLDER)
        stored_path = folder if is_folder_a_link else path
        entry = repository.entries(commit, stored_path).get(stored_path)
        if entry is None:
            return None
        content = repository.read([entry.id]).get(entry.id, b"")
        if entry.mode != LINK:
            return None if is_folder_a_link else _with_unix_line_ends(content)
        target = posixpath.normpath(posixpath.join(posixpath.dirname(stored_path), os.fsdecode(content)))
        path = posixpath.join(target, name) if is_folder_a_link else target
    return None


def _is_left_out_of_checkout(repository: Repository, path: str) -> bool:
    """Say whether a file is missing only because the checkout is sparse."""
    return repository.git("ls-files", "-t", "--", path).text.startswith("S ")


def _names_on_disk(root: Path, folder: str) -> list[str]:
    with os.scandir(root / folder) as entries:
        return [f"{entry.name}/" if entry.is_dir() else entry.name for entry in entries]


def _with_unix_line_ends(content: bytes) -> bytes:
    return content.replace(b"\r\n", b"\n")
