"""A repository's objects and refs, read and written without touching any work tree."""

import hashlib
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Self

from nightcrew.errors import NeedsPerson
from nightcrew.model import layout
from nightcrew.system.git.objects import Objects
from nightcrew.system.git.program import Git, nul_joined
from nightcrew.system.git.trees import FILE, Change, Entry, Trees

_ID = re.compile(r"[0-9a-f]{40,64}")
_PLAIN_NAME = re.compile(rf"HEAD|refs/[\w/.%-]+|{_ID.pattern}")


class NotARepository(NeedsPerson):
    pass


Files = Mapping[str, bytes | Entry | None]
"""New content by path. None deletes."""


@dataclass(frozen=True)
class Repository:
    git: Git
    root: Path
    git_dir: Path
    common_dir: Path
    """Shared by all work trees."""

    @classmethod
    def around(cls, folder: Path, environ: Mapping[str, str]) -> Self:
        git = Git.at(folder, environ)
        reply = git.attempt("rev-parse", "--show-toplevel", "--absolute-git-dir", "--git-common-dir")
        if not reply.ok:
            advice = "Run nightcrew in one, set PROJECT_ROOT to one, or make one with `nightcrew project create NAME`."
            if "not a git repository" in reply.stderr:
                raise NotARepository(f"{folder} is not in a git work tree. {advice}")
            raise NeedsPerson(f"{folder} is not in a git work tree. {advice}\ngit said: {reply.stderr}")
        root, git_dir, common_dir = ((folder / line).resolve() for line in reply.text.split("\n"))
        return cls(git.but(cwd=root), root, git_dir, common_dir)

    @cached_property
    def _objects(self) -> Objects:
        return Objects(self.git)

    @cached_property
    def _trees(self) -> Trees:
        return Trees(self._objects)

    @cached_property
    def _tree_of_id(self) -> Callable[[str], str]:
        def tree_of(object_id: str) -> str:
            content = self._objects.require(object_id).content
            if content.startswith(b"object "):  # A tag.
                return self._objects.require(object_id + "^{tree}").id
            return content[5 : 5 + len(object_id)].decode() if content.startswith(b"tree ") else object_id

        return lru_cache(64)(tree_of)

    @cached_property
    def _changes(self) -> Callable[[str, str], list[Change]]:
        return lru_cache(8)(lambda old, new: list(self._trees.changes(old, new)))

    def tree(self, name: str) -> str:
        return self._tree_of_id(name) if _ID.fullmatch(name) else self._objects.require(name + "^{tree}").id

    def resolve(self, revision: str) -> str | None:
        if _PLAIN_NAME.fullmatch(revision):
            found = self._objects.read(revision + "^{commit}")
            return found.id if found else None
        reply = self.git.attempt("rev-parse", "--quiet", "--verify", "--end-of-options", revision + "^{commit}")
        return reply.text if reply.ok else None

    def current_branch(self) -> str | None:
        reply = self.git.attempt("symbolic-ref", "--quiet", "HEAD")
        return reply.text.removeprefix("refs/heads/") if reply.ok else None

    def is_ancestor(self, older: str, newer: str) -> bool:
        return self.git.attempt("merge-base", "--is-ancestor", "--end-of-options", older, newer).ok

    def ignored(self, paths: list[str]) -> list[str]:
        git = self.git.but(GIT_LITERAL_PATHSPECS="0")
        return git.attempt("check-ignore", "-z", "--stdin", stdin=nul_joined(paths)).fields

    def is_pushed(self, commit: str) -> bool:
        return bool(self.git("for-each-ref", "--count=1", f"--contains={commit}", "refs/remotes").text)

    def work_tree_commit(self, head: str) -> str:
        """The work tree, without its ignored files, as a commit on `head` that no ref points to."""
        with tempfile.TemporaryDirectory() as scratch:
            git = self.git.but("core.splitIndex=false", GIT_INDEX_FILE=f"{scratch}/index")
            with suppress(FileNotFoundError):
                shutil.copy2(self.git_dir / "index", scratch)
            git.attempt("add", "--all", "--ignore-errors")
            files = self.edits(head, git("write-tree").text)
        return self.commit(head, files, "Uncommitted changes", "nightcrew <>") if files else head

    @property
    def is_shallow(self) -> bool:
        return (self.common_dir / "shallow").exists()

    def entries(self, commit: str, *paths: str) -> dict[str, Entry]:
        """The files of a commit at or under `paths`; with none, all of them."""
        tree = self.tree(commit)
        return {name: entry for path in paths or [""] for name, entry in self._trees.entries(tree, path).items()}

    def read(self, names: Iterable[str]) -> dict[str, bytes]:
        """Objects by id or COMMIT:PATH. Missing ones are left out."""
        return {name: found.content for name in dict.fromkeys(names) if (found := self._objects.read(name))}

    def message(self, commit: str) -> str:
        return self.read([commit])[commit].partition(b"\n\n")[2].decode(errors="replace")

    def contains(self, commit: str, text: bytes) -> bool:
        return self.git.attempt("grep", "--quiet", "--fixed-strings", "-f", "-", commit, stdin=text).ok

    def moved(self, old: str, new: str) -> dict[str, str]:
        """New paths by old, for files that are at least half the same."""
        options = ("-r", "-z", "--name-status", "--find-renames", "-l5000", "--diff-filter=R")
        fields = self.git("diff-tree", *options, old, new).fields
        return dict(zip(fields[1::3], fields[2::3], strict=True))

    def diff(self, old: str, new: str, paths: list[str]) -> str:
        """For people."""
        batches = (paths[start : start + 500] for start in range(0, len(paths), 500))
        replies = (self.git("diff-tree", "-r", "-p", "--find-renames", old, new, "--", *batch) for batch in batches)
        return b"".join(reply.stdout for reply in replies).decode(errors="replace")

    def sizes(self, ids: Iterable[str]) -> dict[str, int]:
        return {each: self._objects.size(each) for each in ids}

    def changes(self, old: str, new: str) -> list[Change]:
        return [] if old == new else self._changes(self.tree(old), self.tree(new)).copy()

    def edits(self, old: str, new: str) -> dict[str, Entry | None]:
        """What `commit` needs to turn the one into the other."""
        return {path: entry for path, _, entry in self.changes(old, new)}

    def code_id(self, commit: str) -> str:
        """Equal for commits that differ only in nightcrew's own folder."""
        return hashlib.sha256(repr(self._trees.beside(self.tree(commit), layout.FOLDER)).encode()).hexdigest()[:20]

    def write(self, content: bytes, mode: str = FILE) -> Entry:
        return Entry(mode, self._objects.write("blob", content))

    def commit(self, parent: str | None, files: Files, message: str, author: str) -> str:
        """Write a commit that no ref points to. `parent` is an id, and `author` is "Name <email>"."""
        entries = {path: self.write(each) if isinstance(each, bytes) else each for path, each in files.items()}
        tree = self._trees.edit(self.tree(parent) if parent else None, entries)
        signature = f"{author} {int(time.time())} +0000"
        headers = f"tree {tree}\n" + f"parent {parent}\n" * bool(parent) + f"author {signature}\ncommitter {signature}"
        return self._objects.write("commit", f"{headers}\n\n{message.rstrip()}\n".encode(errors="replace"))
