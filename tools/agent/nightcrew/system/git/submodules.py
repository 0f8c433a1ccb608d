"""This module fills the submodules of a private checkout with plain files."""

import hashlib
import os
import posixpath
from dataclasses import replace
from pathlib import Path

from nightcrew.errors import NeedsPerson
from nightcrew.system.git.program import Git
from nightcrew.system.git.repository import Repository
from nightcrew.system.git.trees import SUBMODULE


def fill(repository: Repository, commit: str, folder: Path, private: Path) -> dict[Path, Git]:
    """Export each submodule of `commit` under `folder`: from the user's copy of it, or else from its URL.

    Indexes and fetched repositories are kept in the folder `private`. The result holds the folder of each submodule,
    nested ones included, with a `Git` that works on it.
    """
    exports: dict[Path, Git] = {}
    if not (folder / ".gitmodules").is_file():
        return exports
    private.mkdir(parents=True, exist_ok=True)
    for path, entry in repository.entries(commit).items():
        if entry.mode != SUBMODULE:
            continue
        target = folder / path
        private_name = hashlib.sha256(os.fsencode(target)).hexdigest()[:16]
        source = _users_copy(repository, path, entry.id)
        if source is None:
            url = _url_of(repository, commit, path)
            source = _fetch_copy(repository, path, url, entry.id, private / f"{private_name}.git")
        exports[target] = _export(source, entry.id, target, private / f"{private_name}.index")
        exports |= fill(source, entry.id, target, private)
    return exports


def _export(source: Repository, commit: str, target: Path, index: Path) -> Git:
    """Make the folder `target` hold the files of a commit, and return a `Git` that works on that folder."""
    target.mkdir(parents=True, exist_ok=True)
    git = source.git.but(cwd=target, GIT_DIR=str(source.git_dir), GIT_WORK_TREE=str(target), GIT_INDEX_FILE=str(index))
    git("read-tree", "--reset", "-u", commit)
    git("clean", "-ffdq")
    return git


def _users_copy(parent: Repository, path: str, commit: str) -> Repository | None:
    """Return the submodule in the user's checkout, if it is there and has the commit."""
    if not (parent.root / path / ".git").exists():
        return None
    repository = Repository.around(parent.root / path, parent.git.env)
    return repository if repository.resolve(commit) else None


def _url_of(parent: Repository, commit: str, path: str) -> str:
    """Return the URL of the submodule at `path`. One in the user's git config beats the one in .gitmodules."""
    gitmodules = _read_gitmodules(parent, commit)
    # The key submodule.NAME.path leads to submodule.NAME.url.
    path_keys = (key for key, value in gitmodules.items() if key.endswith(".path") and value == path)
    url_key = next(path_keys, "").removesuffix("path") + "url"
    url = parent.git.attempt("config", "--get", url_key).text or gitmodules.get(url_key, "")
    if url.startswith(("./", "../")):
        origin = parent.git.attempt("config", "--get", "remote.origin.url").text or str(parent.root)
        return _resolve_relative_url(origin, url)
    return url


def _read_gitmodules(parent: Repository, commit: str) -> dict[str, str]:
    settings = {}
    for field in parent.object_git("config", "-z", "--blob", f"{commit}:.gitmodules", "--list").fields:
        key, _, value = field.partition("\n")
        settings[key] = value
    return settings


def _resolve_relative_url(origin: str, relative_url: str) -> str:
    """Resolve a URL against `origin`, which is SCHEME://HOST/PATH, HOST:PATH or a plain path."""
    start, separator, rest = origin.rpartition("://" if "://" in origin else ":")
    return start + separator + posixpath.normpath(f"{rest}/{relative_url}")


def _fetch_copy(parent: Repository, path: str, url: str, commit: str, git_dir: Path) -> Repository:
    """Return a bare repository in `git_dir` that has the submodule's commit, fetching it if need be."""
    # As in `git submodule`, a URL from the repository's files may not use a risky protocol.
    git = Git.at(git_dir, parent.git.env).but(GIT_DIR=str(git_dir), GIT_PROTOCOL_FROM_USER="0")
    git = replace(git, shutdown=parent.git.shutdown)
    if not git_dir.exists():
        parent.git("init", "--quiet", "--bare", str(git_dir))
    repository = Repository(git, git_dir, git_dir, git_dir)
    if repository.resolve(commit):
        return repository
    git("config", "remote.origin.url", url)
    reply = git.attempt("fetch", "--quiet", "origin", "+refs/heads/*:refs/heads/*")
    if not repository.resolve(commit):
        raise NeedsPerson(
            f"The submodule {path} could not be fetched at {commit[:10]}. "
            f"Run `git submodule update --init --recursive` in your checkout.\n{reply.stderr}"
        )
    return repository
