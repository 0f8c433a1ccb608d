"""The policy is the set of rules that a change must keep, whatever its tests say."""

import os
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from nightcrew.judge.paths import added_files, colliding, fullest_folders, refused_by_git
from nightcrew.judge.protection import Protection
from nightcrew.model.component import Component, Components
from nightcrew.model.secrets import Secrets
from nightcrew.model.text import listed
from nightcrew.model.work import Work
from nightcrew.system.git.repository import Repository
from nightcrew.system.git.trees import LINK, SUBMODULE, Change

# These match the lines that open and close a conflict. The ======= between them also underlines headings.
_CONFLICT_MARKERS = (re.compile(rb"(?m)^<{7}(?: |\r?$)"), re.compile(rb"(?m)^>{7} \S"))
# Linux gives up on a path after this many links.
_MOST_LINK_HOPS = 40


@dataclass(frozen=True)
class Breach:
    """A breach names a broken rule, the paths that break it, and what the agent should do about them."""

    rule: str
    paths: list[str]
    advice: str

    def __str__(self) -> str:
        return f"{self.rule}: {listed(self.paths)}"


@dataclass(frozen=True)
class Policy:
    """A policy checks a change by reading it. It runs none of the agent's code."""

    repository: Repository
    components: Components
    protection: Protection
    secrets: Secrets
    max_file_size: int
    max_new_files: int

    def breaches(self, work: Work, home: Component, rewritten: Collection[str] = ()) -> list[Breach]:
        """Return a breach for each rule that the work breaks.

        `home` is the task's component. `rewritten` are the paths that a gate changed, and not the agent.
        """
        changes = self.repository.changes(work.base, work.commit)
        paths = [change.path for change in changes]
        oversized = self._oversized(changes)
        small_enough = [change for change in changes if change.path not in oversized]
        rules = (
            Breach(
                "a protected path was changed",
                [path for path in paths if path in self.protection],
                "It has been put back. Do the task without it, or answer `blocked`.",
            ),
            Breach(
                "another component was changed",
                [path for path in paths if path not in rewritten and not self._may_edit(home, path)],
                "Undo that. If the task cannot be done without it, answer `blocked`.",
            ),
            Breach(
                "a secret value was written",
                self._with_new_secrets(work.base, small_enough),
                "Remove it, and read it from the environment instead.",
            ),
            Breach(
                "conflict markers were left",
                self._with_new_conflict_markers(small_enough),
                "Resolve the conflicts, and remove the markers.",
            ),
            Breach("a link leads out of the repository", self._escaping_links(work, changes), "Remove it."),
            Breach(f"a file is over max_file_size ({self.max_file_size:,} bytes)", oversized, "Leave it out."),
            Breach(
                "a file was deleted with no reason given",
                self._unexplained_deletions(work, home, changes),
                "Restore it, or give the reason under `deleted` in .nightcrew/result.json.",
            ),
            *self._rules_on_paths(work, changes),
        )
        return [breach for breach in rules if breach.paths]

    def keepable(self, work: Work) -> list[Change]:
        """Return the work's changes, without protected paths, oversized files and paths that a remote may refuse."""
        changes = self.repository.changes(work.base, work.commit)
        left_out = set(self._oversized(changes))
        left_out.update(refused_by_git(self.repository, changes))
        left_out.update(colliding(self.repository, work, changes))
        return [change for change in changes if change.path not in self.protection and change.path not in left_out]

    def holds_secret(self, base: str, changes: Sequence[Change]) -> bool:
        """Return whether the changes write a secret value that `base` does not hold already."""
        return bool(self._with_new_secrets(base, changes))

    def _rules_on_paths(self, work: Work, changes: Sequence[Change]) -> list[Breach]:
        """Return the rules on the names and the number of new files, each with the paths that break it."""
        return [
            Breach(
                "git refuses a path, or could take it for .git or .gitmodules",
                # An invisible character may be all that is wrong with a name.
                [path.encode("unicode_escape").decode() for path in refused_by_git(self.repository, changes)],
                "It has been left out. Use another name, or content that `git fsck --strict` accepts.",
            ),
            Breach(
                "a new path differs from another only in letter case or Unicode form",
                colliding(self.repository, work, changes),
                "macOS and Windows cannot hold both, so it has been left out. Use the existing name, or another one.",
            ),
            Breach(
                f"more than max_new_files ({self.max_new_files:,}) files were added, most of them in",
                self._flooded_folders(work, changes),
                "Remove what was installed or generated, or add it to .gitignore.",
            ),
        ]

    def _flooded_folders(self, work: Work, changes: Sequence[Change]) -> list[str]:
        """Name the folders with the most new files, if there are too many. A file that was moved is not new."""
        added = added_files(changes)
        if len(added) <= self.max_new_files:
            return []
        moved_here = set(self.repository.moved(work.base, work.commit).values())
        new = [path for path in added if path not in moved_here]
        return fullest_folders(new) if len(new) > self.max_new_files else []

    def _may_edit(self, home: Component, path: str) -> bool:
        """Return whether a task of `home` may change a path. A shared component's task may edit its dependants too."""
        owners = self.components.owners(path)
        if not owners:
            return True
        editable = self.components.with_dependants([home.name]) if home.shared else [home]
        return any(owner.shared or owner in editable for owner in owners)

    def _oversized(self, changes: Sequence[Change]) -> list[str]:
        blobs = {change.path: blob for change, blob in _written_blobs(changes)}
        sizes = self.repository.sizes(blobs.values())
        return [path for path, blob in blobs.items() if sizes[blob] > self.max_file_size]

    def _with_new_secrets(self, base: str, changes: Sequence[Change]) -> list[str]:
        """Return the files with a secret in their content or their name that the base lacks."""
        paths = []
        for change, content in self._written_contents(changes):
            values = self.secrets.found_in(content) | self.secrets.found_in(os.fsencode(change.path))
            # The base is searched line by line, so a value of several lines always counts as new.
            if any(b"\n" in value or not self.repository.contains(base, value) for value in values):
                paths.append(change.path)
        return paths

    def _with_new_conflict_markers(self, changes: Sequence[Change]) -> list[str]:
        """Return the files with more conflict markers than before. A fixture that holds some may be edited or moved."""
        deleted_blobs = {old.id for _, old, new in changes if old and not new}
        paths = []
        for (path, old, new), content in self._written_contents(changes):
            markers = _count_conflict_markers(content)
            was_moved = new is not None and new.id in deleted_blobs
            if not markers or was_moved:
                continue
            old_content = self.repository.read([old.id]).get(old.id, b"") if old else b""
            if markers > _count_conflict_markers(old_content):
                paths.append(path)
        return paths

    def _written_contents(self, changes: Sequence[Change]) -> Iterator[tuple[Change, bytes]]:
        """Yield each change that writes a file, with the new content. One file at a time is held in memory."""
        for change, blob in _written_blobs(changes):
            yield change, self.repository.read([blob])[blob]

    def _escaping_links(self, work: Work, changes: Sequence[Change]) -> list[str]:
        """Return the links that the change writes and that lead out of the repository, perhaps through other links."""
        written_links = [path for path, _, new in changes if new and new.mode == LINK]
        if not written_links:
            return []
        entries = self.repository.entries(work.commit)
        link_blobs = {path: entry.id for path, entry in entries.items() if entry.mode == LINK}
        contents = self.repository.read(link_blobs.values())
        targets = {path: os.fsdecode(contents[blob]) for path, blob in link_blobs.items()}
        return [path for path in written_links if _leaves_tree(path, targets)]

    def _unexplained_deletions(self, work: Work, home: Component, changes: Sequence[Change]) -> list[str]:
        """Return the deleted files that were not moved, and for which the agent gave no reason."""
        explained = _explained_prefixes(work.result.deleted, home)
        # A protected path is a breach already.
        deleted = [path for path, _, new in changes if new is None and path not in self.protection]
        unexplained = [path for path in deleted if not f"{path}/".startswith(explained)]
        if not unexplained:
            return []
        moved = self.repository.moved(work.base, work.commit)
        return [path for path in unexplained if path not in moved]


def _written_blobs(changes: Sequence[Change]) -> list[tuple[Change, str]]:
    """Return each change that writes a file or a link, with the id of the new content."""
    return [(change, change.new.id) for change in changes if change.new and change.new.mode != SUBMODULE]


def _explained_prefixes(reasons: Mapping[str, str], home: Component) -> tuple[str, ...]:
    """Return the files and folders whose deletion has a reason, each with a slash at its end."""
    prefixes = []
    for name, reason in reasons.items():
        if reason.strip():
            # The agent may name a path from the root, or from its component's folder.
            prefixes.append(posixpath.normpath(name) + "/")
            prefixes.append(posixpath.normpath(home.prefix + name) + "/")
    return tuple(prefixes)


def _count_conflict_markers(content: bytes) -> int:
    return sum(len(pattern.findall(content)) for pattern in _CONFLICT_MARKERS)


def _leaves_tree(path: str, targets: Mapping[str, str]) -> bool:
    """Return whether a path leads out of the work tree, into `.git`, or round in a circle.

    `targets` holds the target of every link. The path is followed as the kernel would follow it, since `..` after a
    link is not what it seems.
    """
    resolved: list[str] = []
    remaining = path.split("/")
    hops = 0
    while remaining:
        name = remaining.pop(0)
        if name.casefold() == ".git":
            return True
        if name == "..":
            if not resolved:
                return True
            resolved.pop()
        elif name not in ("", "."):
            resolved.append(name)

        target = targets.get("/".join(resolved))
        if target is not None:
            hops += 1
            if target.startswith("/") or hops > _MOST_LINK_HOPS:
                return True
            # The target takes the place of the link's own name.
            resolved.pop()
            remaining = target.split("/") + remaining
    return False
