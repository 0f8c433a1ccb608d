"""Fetching from and pushing to the remote."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from nightcrew.errors import NeedsPerson, NightcrewError, TryLater
from nightcrew.model.text import head, listed, one_line
from nightcrew.system.git.program import DISK_FULL, GitError, Reply
from nightcrew.system.git.repository import Repository

_NO_ACCESS = re.compile(
    r"authentication failed|could not read (username|password)|permission (to .* )?denied|error: 40[134]"
    r"|host key verification failed|repository .*not found|access denied",
    re.I,
)
# A server words a lost race as a rejection too.
_LOST_RACE = re.compile(r"cannot lock ref|failed to (update|lock)|incorrect old value|atomic transaction failed")
_STALE_LOCK_SECONDS = 3


class Unreachable(TryLater):
    pass


class Refused(NeedsPerson):
    """The remote answered, and said no."""


@dataclass(frozen=True)
class Remote:
    repository: Repository
    name: str

    @classmethod
    def of(cls, repository: Repository, name: str) -> Self | None:
        names = repository.git("remote").text.split()
        if not names and not name:
            return None
        chosen = name or (names[0] if len(names) == 1 else "origin")
        if chosen not in names:
            known = listed(names) or "none"
            raise NeedsPerson(f"There is no remote {chosen}. Set `remote` in the config to one of: {known}.")
        return cls(repository, chosen)

    def url(self) -> str:
        return self.repository.git("remote", "get-url", "--", self.name).text

    def tracking(self, branch: str) -> str:
        return f"refs/remotes/{self.name}/{branch}"

    def default_branch(self, *, online: bool) -> str:
        git, prefix = self.repository.git, self.tracking("")
        if (known := git.attempt("symbolic-ref", "--quiet", self.tracking("HEAD"))).ok:
            return known.text.removeprefix(prefix)
        if not online:
            return self._likeliest(git("for-each-ref", "--format=%(refname)", prefix).text, prefix)
        reply = git.attempt("ls-remote", "--symref", "--", self.name, "HEAD", "refs/heads/*")
        if not reply.ok:
            raise self._failure(reply)
        named = re.search(r"^ref: refs/heads/(\S+)\tHEAD$", reply.text, re.M)
        if named and f"\trefs/heads/{named[1]}\n" in reply.text + "\n":
            # Remembered as `git clone` would have, for read commands.
            git("symbolic-ref", self.tracking("HEAD"), self.tracking(named[1]))
            return named[1]
        return self._likeliest(reply.text, "refs/heads/")

    def _likeliest(self, listing: str, prefix: str) -> str:
        """For a remote whose HEAD is unknown, or names a branch that was never pushed."""
        branches = [word.removeprefix(prefix) for word in listing.split() if word.startswith(prefix)]
        current = self.repository.current_branch() or "main"
        ours = [name for name in branches if not name.startswith("nightcrew/")]
        return next((name for name in ("main", "master", current, *ours) if name in ours), current)

    def fetch(self, branch: str, depth: int = 1) -> str | None:
        """The branch's tip, or None if the remote has no such branch."""
        repository, tracking = self.repository, self.tracking(branch)
        # A shallow clone of another branch would otherwise fetch all of this one's history.
        limit = [f"--depth={depth}"] if repository.is_shallow and not repository.resolve(tracking) else []
        reply = self._fetch(limit, f"+refs/heads/{branch}:{tracking}")
        if reply.ok:
            return repository.resolve(tracking)
        if "couldn't find remote ref" in reply.stderr:
            return None
        raise self._failure(reply)

    def fetch_revision(self, revision: str) -> None:
        """Get the commit, branch or tag that a revision starts from, if the remote has one."""
        name = re.split("[~^]", revision)[0]
        if self.repository.resolve(name) or not self.repository.git.attempt("check-ref-format", f"x/{name}").ok:
            return
        if re.fullmatch("[0-9a-f]{40,64}", name):
            self._fetch(["--depth=1"] * self.repository.is_shallow, name)
        elif not self._fetch([], f"refs/tags/{name}:refs/tags/{name}").ok:
            self.fetch(name.removeprefix(f"{self.name}/"))

    def deepen(self, depth: int) -> None:
        """Fetch more history behind all that a shallow clone has."""
        edges = (self.repository.common_dir / "shallow").read_text().split()
        if not self._fetch([f"--depth={depth}"], *edges).ok and not (reply := self._fetch([f"--depth={depth}"])).ok:
            raise self._failure(reply)

    def _fetch(self, options: list[str], *refspecs: str) -> Reply:
        quiet = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
        command = ("fetch", *quiet, *options, "--", self.name, *refspecs)
        reply = self.repository.git.attempt(*command)
        return self.repository.git.attempt(*command) if self._outwait_lock(reply) else reply

    def _outwait_lock(self, reply: Reply) -> bool:
        """Git holds a ref's lock for a moment. One that stays was left by a git that was killed."""
        if not (named := re.search(r"Unable to create '.*?/(refs/remotes/.+\.lock)': File exists", reply.stderr)):
            return False
        lock = self.repository.common_dir / named[1]
        with suppress(FileNotFoundError):
            while abs(time.time() - lock.stat().st_mtime) < _STALE_LOCK_SECONDS:
                time.sleep(0.05)
            lock.unlink()
        return True

    def branches(self, prefix: str) -> list[list[str]]:
        """Each as its tip and its name."""
        reply = self.repository.git.attempt("ls-remote", "--heads", "--", self.name, f"refs/heads/{prefix}*")
        if not reply.ok:
            raise self._failure(reply)
        return [line.split("\trefs/heads/") for line in reply.text.splitlines()]

    def push(self, commits: Mapping[str, str]) -> bool:
        """Fast-forward branches, all or none; no commit deletes one. False means a lost race or an unknown outcome."""
        git = self.repository.git
        # Hooks are off, and with them the one by which Git LFS uploads its files.
        uses_lfs = (self.repository.common_dir / "lfs" / "objects").is_dir() and all(commits.values())
        if uses_lfs and not (upload := git.attempt("lfs", "push", self.name, *commits.values())).ok:
            raise self._failure(upload)
        options = ["--porcelain", "--no-verify", "--no-follow-tags", "--recurse-submodules=no", "--no-signed"]
        options += ["--atomic"] if len(commits) > 1 else []
        refspecs = [f"{commit}:refs/heads/{branch}" for branch, commit in commits.items()]
        reply = git.attempt("push", *options, "--", self.name, *refspecs)
        if reply.ok:
            for branch, commit in commits.items():
                # A single-branch clone does not track other branches by itself.
                if (self.repository.resolve(tracking := self.tracking(branch)) or "") != commit:
                    git.attempt("update-ref", *([tracking, commit] if commit else ["-d", tracking]))
            return True
        said = f"{reply.text}\n{reply.stderr}"
        if "[remote rejected]" in said and "[rejected]" not in said and not _LOST_RACE.search(said):
            reasons = re.findall(r"(?m)^remote: *(\S.*?) *$", said) or re.findall(r"\[remote rejected\] \((.*)\)", said)
            raise Refused(f"{self.name} refused the push to {listed(commits)}: {one_line(' '.join(reasons), 1500)}")
        if _NO_ACCESS.search(reply.stderr):
            raise self._failure(reply)
        return False

    def try_push(self, commit: str, branch: str) -> None:
        """Raises unless the remote lets us push at all. Nothing is sent, so its hooks have no say."""
        options = ("--dry-run", "--no-verify", "--no-follow-tags", "--recurse-submodules=no")
        reply = self.repository.git.attempt("push", *options, "--", self.name, f"{commit}:refs/heads/{branch}")
        if not reply.ok:
            raise self._failure(reply)

    def _failure(self, reply: Reply) -> NightcrewError:
        said = head(reply.stderr, 1500)
        if _NO_ACCESS.search(said):
            return NeedsPerson(f"{self.name} refused access. Check your git credentials or the token.\n{said}")
        if DISK_FULL.search(said) and "remote:" not in said:
            return GitError("fetch", said)
        return Unreachable(f"{self.name} cannot be reached. Try again later, or work with --local.\n{said}")
