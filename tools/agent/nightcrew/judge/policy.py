"""The rules that a change must keep, whatever its tests say."""

import os
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from nightcrew.judge.protection import Protection
from nightcrew.model.component import Component, Components
from nightcrew.model.secrets import Secrets
from nightcrew.model.text import listed
from nightcrew.model.work import Work
from nightcrew.system.git.repository import Repository
from nightcrew.system.git.trees import LINK, SUBMODULE, Change

_MARKERS = (re.compile(rb"(?m)^<{7}(?: |\r?$)"), re.compile(rb"(?m)^>{7} \S"))
_LINK_HOPS = 40


@dataclass(frozen=True)
class Breach:
    rule: str
    paths: list[str]
    advice: str

    def __str__(self) -> str:
        return f"{self.rule}: {listed(self.paths)}"


@dataclass(frozen=True)
class Policy:
    repository: Repository
    components: Components
    protection: Protection
    secrets: Secrets
    max_file_size: int

    def breaches(self, work: Work, home: Component, rewritten: Collection[str] = ()) -> list[Breach]:
        """`rewritten` are the paths that only a gate changed."""
        changes = self.repository.changes(work.base, work.commit)
        paths = [change.path for change in changes]
        oversized = self._oversized(changes)
        secret, marked = self._by_content(work.base, [c for c in changes if c.path not in oversized])
        found = (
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
            Breach("a secret value was written", secret, "Remove it, and read it from the environment instead."),
            Breach("conflict markers were left", marked, "Resolve the conflicts, and remove the markers."),
            Breach("a link leads out of the repository", self._escaping(work, changes), "Remove it."),
            Breach(f"a file is over max_file_size ({self.max_file_size:,} bytes)", oversized, "Leave it out."),
            Breach(
                "a file was deleted with no reason given",
                self._unexplained(work, home, changes),
                "Restore it, or give the reason under `deleted` in .nightcrew/result.json.",
            ),
        )
        return [breach for breach in found if breach.paths]

    def keepable(self, work: Work) -> list[Change]:
        """The work without protected paths and oversized files."""
        changes = self.repository.changes(work.base, work.commit)
        oversized = self._oversized(changes)
        return [c for c in changes if c.path not in self.protection and c.path not in oversized]

    def holds_secret(self, base: str, changes: Sequence[Change]) -> bool:
        return bool(self._by_content(base, changes)[0])

    def _may_edit(self, home: Component, path: str) -> bool:
        owners = self.components.owners(path)
        mine = self.components.with_dependants([home.name]) if home.shared else [home]
        return not owners or any(owner.shared or owner in mine for owner in owners)

    def _oversized(self, changes: Sequence[Change]) -> list[str]:
        blobs = {path: new.id for path, _, new in changes if new and new.mode != SUBMODULE}
        sizes = self.repository.sizes(blobs.values()) if blobs else {}
        return [path for path, blob in blobs.items() if sizes[blob] > self.max_file_size]

    def _by_content(self, base: str, changes: Sequence[Change]) -> tuple[list[str], list[str]]:
        """The files with a secret that the base lacks, and those with new conflict markers."""
        secret, marked = [], []
        removed = {old.id for _, old, new in changes if old and not new}
        for (path, old, new), content in self._contents(changes):
            values = self.secrets.found_in(content) | self.secrets.found_in(os.fsencode(path))
            if any(b"\n" in value or not self.repository.contains(base, value) for value in values):
                secret.append(path)
            # A fixture that holds markers may be edited or moved.
            if (count := _markers(content)) and new and new.id not in removed:
                before = self.repository.read([old.id]).get(old.id, b"") if old else b""
                marked += [path] * (count > _markers(before))
        return secret, marked

    def _contents(self, changes: Sequence[Change]) -> Iterator[tuple[Change, bytes]]:
        written = [(change, change.new.id) for change in changes if change.new and change.new.mode != SUBMODULE]
        for start in range(0, len(written), 50):
            batch = written[start : start + 50]
            contents = self.repository.read(blob for _, blob in batch)
            yield from ((change, contents[blob]) for change, blob in batch)

    def _escaping(self, work: Work, changes: Sequence[Change]) -> list[str]:
        changed = [path for path, _, new in changes if new and new.mode == LINK]
        if not changed:
            return []
        blobs = {path: e.id for path, e in self.repository.entries(work.commit).items() if e.mode == LINK}
        targets = self.repository.read(blobs.values())
        links = {path: os.fsdecode(targets[blob]) for path, blob in blobs.items()}
        return [path for path in changed if _leaves_tree(path, links)]

    def _unexplained(self, work: Work, home: Component, changes: Sequence[Change]) -> list[str]:
        named = [name for name, reason in work.result.deleted.items() if reason.strip()]
        stated = {posixpath.normpath(prefix + name) + "/" for name in named for prefix in ("", home.prefix)}
        deleted = [
            path
            for path, _, new in changes
            if new is None and not f"{path}/".startswith(tuple(stated)) and path not in self.protection
        ]
        moved = self.repository.moved(work.base, work.commit) if deleted else {}
        return [path for path in deleted if path not in moved]


def _markers(content: bytes) -> int:
    return sum(len(pattern.findall(content)) for pattern in _MARKERS)


def _leaves_tree(path: str, links: Mapping[str, str]) -> bool:
    """Follow the path as the kernel would, since `..` after a link is not what it seems."""
    done: list[str] = []
    todo, hops = path.split("/"), 0
    while todo:
        part = todo.pop(0)
        if part.casefold() == ".git" or (part == ".." and not done):
            return True
        done = done[:-1] if part == ".." else done if part in ("", ".") else [*done, part]
        if (target := links.get("/".join(done))) is not None:
            hops += 1
            if target.startswith("/") or hops > _LINK_HOPS:
                return True
            done, todo = done[:-1], target.split("/") + todo
    return False
