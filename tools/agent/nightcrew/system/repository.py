"""A repository's objects and refs, read and written without touching any work tree."""

import hashlib
import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple, Self

from nightcrew.errors import NeedsPerson
from nightcrew.model import layout
from nightcrew.system.git import Git, nul_joined
from nightcrew.system.objects import ObjectReader

LINK, SUBMODULE, FILE = "120000", "160000", "100644"
_ID = re.compile(r"[0-9a-f]{40,64}")
_PLAIN_NAME = re.compile(rf"HEAD|refs/[\w/.%-]+|{_ID.pattern}")


class NotARepository(NeedsPerson):
    pass


class Entry(NamedTuple):
    mode: str
    id: str


class Change(NamedTuple):
    path: str
    old: Entry | None
    new: Entry | None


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
    def _objects(self) -> ObjectReader:
        return ObjectReader(self.git)

    @cached_property
    def _recent(self) -> Callable[..., list[str]]:
        """For commands on object ids, whose answers never change."""
        return lru_cache(16)(lambda *args: self.git(*args).fields)

    def _fields(self, ids: Iterable[str], *args: str) -> list[str]:
        return self._recent(*args) if all(map(_ID.fullmatch, ids)) else self.git(*args).fields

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
            files = {path: new for path, _, new in self.changes(head, git("write-tree").text)}
        return self.commit(head, files, "Uncommitted changes", "nightcrew <>") if files else head

    @property
    def is_shallow(self) -> bool:
        return (self.common_dir / "shallow").exists()

    def entries(self, commit: str, *paths: str) -> dict[str, Entry]:
        """The files of a commit at or under `paths`; with none, all of them."""
        found = {}
        for line in self._fields([commit], "ls-tree", "-r", "-z", "--full-tree", commit, "--", *paths):
            about, _, path = line.partition("\t")
            mode, _, object_id = about.split()
            found[path] = Entry(mode, object_id)
        return found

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
        ids = list(ids)
        reply = self.git("cat-file", "--batch-check=%(objectsize)", stdin="".join(i + "\n" for i in ids).encode())
        return dict(zip(ids, map(int, reply.text.split()), strict=True))

    def changes(self, old: str, new: str) -> list[Change]:
        if old == new:
            return []
        fields = self._fields((old, new), "diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", old, new)
        found = []
        for about, path in zip(fields[::2], fields[1::2], strict=True):
            old_mode, new_mode, old_id, new_id, kind = about[1:].split()
            before = None if kind == "A" else Entry(old_mode, old_id)
            found.append(Change(path, before, None if kind == "D" else Entry(new_mode, new_id)))
        return found

    def code_id(self, commit: str) -> str:
        """Equal for commits that differ only in nightcrew's own folder."""
        listing = self.git("ls-tree", "-z", "--full-tree", commit, ".", layout.FOLDER.rpartition("/")[0] + "/")
        code = (line for line in listing.fields if line.partition("\t")[2] != layout.FOLDER)
        return hashlib.sha256(os.fsencode("\0".join(code))).hexdigest()[:20]

    def commit(self, parent: str | None, files: Files, message: str, author: str) -> str:
        """Write a commit that no ref points to. `author` is "Name <email>"."""
        scratch = b"refs/nightcrew/scratch"
        stream = [b"commit %s\nmark :1\ncommitter %s %d +0000\n" % (scratch, author.encode(), time.time())]
        stream.append(_data(message.encode(errors="replace").rstrip() + b"\n"))
        if parent:
            stream.append(b"from %s\n" % parent.encode())
        # Deletions go first, since a file may take the place of a folder.
        for path, content in sorted(files.items(), key=lambda item: item[1] is not None):
            if content is None:
                stream.append(b"D %s\n" % _quoted(path))
            elif isinstance(content, Entry):
                stream.append(b"M %s %s %s\n" % (content.mode.encode(), content.id.encode(), _quoted(path)))
            else:
                stream.append(b"M %s inline %s\n%s" % (FILE.encode(), _quoted(path), _data(content)))
        # A branch that is reset to nothing is never written.
        stream.append(b"\nget-mark :1\nreset %s\n\ndone\n" % scratch)
        importer = self.git.but("core.ignoreCase=false")
        return importer("fast-import", "--quiet", "--done", stdin=b"".join(stream)).text


def _data(content: bytes) -> bytes:
    return b"data %d\n%s\n" % (len(content), content)


def _quoted(path: str) -> bytes:
    return b'"%s"' % re.sub(rb'["\\\n]', lambda match: b"\\%03o" % match[0][0], os.fsencode(path))
