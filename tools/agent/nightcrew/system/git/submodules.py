"""Filling a private checkout's submodules with plain files."""

import hashlib
import os
import posixpath
from pathlib import Path

from nightcrew.errors import NeedsPerson
from nightcrew.system.git.program import Git
from nightcrew.system.git.repository import Repository
from nightcrew.system.git.trees import SUBMODULE


def fill(repository: Repository, commit: str, folder: Path, private: Path) -> dict[Path, Git]:
    """Export each submodule of `commit` under `folder`: from the user's copy of it, else from its URL."""
    exports: dict[Path, Git] = {}
    if not (folder / ".gitmodules").is_file():
        return exports
    private.mkdir(parents=True, exist_ok=True)
    for path, entry in repository.entries(commit).items():
        if entry.mode == SUBMODULE:
            name = hashlib.sha256(os.fsencode(folder / path)).hexdigest()[:16]
            source = _local(repository, path, entry.id) or _fetched(
                repository, path, _url(repository, commit, path), entry.id, private / f"{name}.git"
            )
            (folder / path).mkdir(parents=True, exist_ok=True)
            exports[folder / path] = export = source.git.but(
                cwd=folder / path,
                GIT_DIR=str(source.git_dir),
                GIT_WORK_TREE=str(folder / path),
                GIT_INDEX_FILE=str(private / f"{name}.index"),
            )
            export("read-tree", "--reset", "-u", entry.id)
            export("clean", "-ffdq")
            exports |= fill(source, entry.id, folder / path, private)
    return exports


def _local(parent: Repository, path: str, commit: str) -> Repository | None:
    if not (parent.root / path / ".git").exists():
        return None
    repository = Repository.around(parent.root / path, parent.git.env)
    return repository if repository.resolve(commit) else None


def _url(parent: Repository, commit: str, path: str) -> str:
    fields = parent.git("config", "-z", "--blob", f"{commit}:.gitmodules", "--list").fields
    config = dict(field.partition("\n")[::2] for field in fields)
    keys = (key for key, value in config.items() if key.endswith(".path") and value == path)
    key = next(keys, "").removesuffix("path") + "url"
    url = parent.git.attempt("config", "--get", key).text or config.get(key, "")
    if url.startswith(("./", "../")):
        origin = parent.git.attempt("config", "--get", "remote.origin.url").text or str(parent.root)
        host, separator, rest = origin.rpartition("://") if "://" in origin else origin.rpartition(":")
        return host + separator + posixpath.normpath(f"{rest}/{url}")
    return url


def _fetched(parent: Repository, path: str, url: str, commit: str, git_dir: Path) -> Repository:
    # As in `git submodule`, a URL from the repository's files may not use a risky protocol.
    git = Git.at(git_dir, parent.git.env).but(GIT_DIR=str(git_dir), GIT_PROTOCOL_FROM_USER="0")
    if not git_dir.exists():
        parent.git("init", "--quiet", "--bare", str(git_dir))
    repository = Repository(git, git_dir, git_dir, git_dir)
    if not repository.resolve(commit):
        git("config", "remote.origin.url", url)
        reply = git.attempt("fetch", "--quiet", "origin", "+refs/heads/*:refs/heads/*")
        if not repository.resolve(commit):
            raise NeedsPerson(
                f"The submodule {path} could not be fetched at {commit[:10]}. "
                f"Run `git submodule update --init --recursive` in your checkout.\n{reply.stderr}"
            )
    return repository
