"""This module reads what an agent did with git in its clone: where it left HEAD, and what it put aside.

Its `.git` is only ever read as plain files. Git never runs on it, so nothing that was planted there can run.
"""

import json
import os
import re
from pathlib import Path

from nightcrew.system.git.checkout_files import WORK_BRANCH
from nightcrew.system.git.repository import Repository

_LARGEST_FILE = 2**24
_MOST_REFS = 20
_ID = r"[0-9a-f]{40,64}"
_STASH_LOG = "logs/refs/stash"


class CloneHistory:
    """This is the `.git` of one clone. It may be broken or gone, and then holds nothing."""

    def __init__(self, git_dir: Path, repository: Repository) -> None:
        self._git_dir = git_dir
        # The quotes keep a colon in the path from splitting it.
        objects = json.dumps(str(git_dir / "objects"), ensure_ascii=False)
        self._git = repository.object_git.but(GIT_ALTERNATE_OBJECT_DIRECTORIES=objects)

    @property
    def is_original(self) -> bool:
        """This is true if it is still the one that nightcrew made."""
        return self.file("objects/info/alternates") is not None

    def file(self, name: str) -> Path | None:
        """Return one of its files, unless that is missing, a link, a pipe or absurdly large."""
        path = self._git_dir / name
        if self._git_dir.is_symlink() or path.is_symlink() or not os.path.isfile(path):  # noqa: PTH113
            return None
        return path if os.access(path, os.R_OK) and path.stat().st_size <= _LARGEST_FILE else None

    def fork_point(self, base: str) -> str | None:
        """Return the older commit that HEAD now builds on, if the clone has left `base`."""
        head = self._head()
        if head is None or head == base:
            return None
        shared = self._git.attempt("merge-base", head, base).text
        return shared if shared and shared != base else None

    def put_aside(self, base: str) -> dict[str, list[str]]:
        """Return the stashes and the side branches, each by its name with the files that it changes."""
        head = self._head()
        commits = {f"stash@{{{number}}}": commit for number, commit in enumerate(self._stashes())}
        for ref, commit in self._branches().items():
            if commit not in (base, head) and not self._is_ancestor(commit, head or base):
                commits[f"the branch {self._name_at_retry(ref, base).removeprefix('refs/heads/')}"] = commit
        return {name: self._changed_by(commit, base) for name, commit in list(commits.items())[:_MOST_REFS]}

    def move_into(self, new_git_dir: Path, base: str) -> None:
        """Carry the stashes and the side branches over into the clone's next `.git`."""
        objects = self._git_dir / "objects"
        if not self.is_original or objects.is_symlink():
            return
        for folder in objects.iterdir():
            if folder.name != "info" and not folder.is_symlink():
                folder.rename(new_git_dir / "objects" / folder.name)
        branches = {
            self._name_at_retry(ref, base): commit for ref, commit in self._branches().items() if commit != base
        }
        with (new_git_dir / "packed-refs").open("ab") as packed_refs:
            packed_refs.write(os.fsencode("".join(f"{commit} {ref}\n" for ref, commit in branches.items())))
        stashes = self._stashes()
        if stashes:
            (new_git_dir / "refs/stash").write_text(f"{stashes[0]}\n")
            (new_git_dir / _STASH_LOG).parent.mkdir(parents=True)
            (new_git_dir / _STASH_LOG).write_bytes(os.fsencode(self._text(_STASH_LOG)))

    def _name_at_retry(self, ref: str, base: str) -> str:
        """Return a branch's name in the next `.git`, where those that nightcrew makes are back at the base."""
        is_made_by_nightcrew = ref == WORK_BRANCH or f"{base} {ref}\n" in self._text("packed-refs")
        return f"{ref}-earlier" if is_made_by_nightcrew else ref

    def _is_ancestor(self, older: str, newer: str) -> bool:
        return self._git.attempt("merge-base", "--is-ancestor", older, newer).ok

    def _text(self, name: str) -> str:
        path = self.file(name)
        return os.fsdecode(path.read_bytes()) if path else ""

    def _head(self) -> str | None:
        head = self._text("HEAD").strip()
        return head if re.fullmatch(_ID, head) else self._branches().get(head.removeprefix("ref: "))

    def _branches(self) -> dict[str, str]:
        packed = re.findall(rf"(?m)^({_ID}) (refs/heads/\S+)$", self._text("packed-refs"))
        branches = {ref: commit for commit, ref in packed}
        for path in (self._git_dir / "refs/heads").rglob("*"):
            ref = path.relative_to(self._git_dir).as_posix()
            commit = self._text(ref).strip()
            if re.fullmatch(_ID, commit) and re.fullmatch(r"\S+", ref) and not ref.endswith(".lock"):
                branches[ref] = commit
        return branches

    def _stashes(self) -> list[str]:
        """Return the stashes, newest first. Only their log knows more than one."""
        return re.findall(rf"(?m)^{_ID} ({_ID}) ", self._text(_STASH_LOG))[::-1]

    def _changed_by(self, commit: str, base: str) -> list[str]:
        start = self._git.attempt("merge-base", commit, base).text or base
        changed = self._git.attempt("diff-tree", "-r", "-z", "--name-only", start, commit).fields
        # `git stash -u` keeps the new files in a third parent.
        new_files = self._git.attempt("ls-tree", "-r", "-z", "--name-only", f"{commit}^3").fields
        return changed + new_files
