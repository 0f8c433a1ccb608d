"""What `nightcrew test` looks at, and whether its result speaks for the branch."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from nightcrew.errors import NeedsPerson
from nightcrew.flows.project import Project
from nightcrew.model.agent_state import Green
from nightcrew.model.fingerprint import fingerprints
from nightcrew.model.state import State
from nightcrew.system.git.remote import Unreachable

_DEPTHS = (50, 1000, 2**31 - 1)


@dataclass(frozen=True)
class RevisionUnderTest:
    head: str
    commit: str
    """`head`, or a private commit on top of it that holds the uncommitted changes."""
    fingerprints: dict[str, str]
    edited: frozenset[str]
    """The components on which uncommitted changes bear."""
    off_branch: str
    """Why `head` is no commit of the configured branch."""

    @classmethod
    def find(cls, project: Project, *, deploy: bool, warn: Callable[[str], None]) -> Self:
        repository = project.repository
        if not (head := repository.resolve("HEAD")):
            raise NeedsPerson("There is no commit to test. Commit the project first.")
        files = repository.work_tree_commit(head)
        committed, current = fingerprints_at(project, head), fingerprints_at(project, files)
        edited = frozenset(name for name in current if current[name] != committed[name])
        try:
            off_branch = _off_branch(project, head)
        except Unreachable:
            if deploy:
                raise
            off_branch = "the remote cannot be reached"
        if edited and not deploy:
            return cls(head, files, current, edited, off_branch)
        if edited:
            warn("Only commits are deployed, so your uncommitted changes are left out of this run.")
        return cls(head, head, committed, frozenset(), off_branch)

    def why_not_counted(self, component: str) -> str:
        return self.off_branch or ("there are uncommitted changes" if component in self.edited else "")

    def mark(self, component: str) -> Green:
        return Green(commit=self.head, fingerprint=self.fingerprints[component])

    def is_due(self, state: State, component: str, *, deploy: bool) -> bool:
        """Whether it changed since its last green run or, with `deploy`, since it last reached staging."""
        known, fingerprint = state.of(component).agent_state, self.fingerprints[component]
        on_staging = known.deploy and (known.deploy.status, known.deploy.fingerprint) == ("deployed", fingerprint)
        return not known.green or known.green.fingerprint != fingerprint or (deploy and not on_staging)


def fingerprints_at(project: Project, commit: str) -> dict[str, str]:
    files = {path: " ".join(entry) for path, entry in project.repository.entries(commit).items()}
    return fingerprints(files, project.components)


def fingerprints_since(project: Project, revision: str) -> dict[str, str]:
    # A forge names this as the commit before a branch's first push.
    if re.fullmatch("0{40,64}", revision):
        return {}
    repository, remote = project.repository, project.store.upstream.remote
    if remote and not repository.resolve(revision):
        remote.fetch_revision(revision)
        # A CI checkout has no local branches but its own.
        if repository.resolve(f"{remote.name}/{revision}"):
            revision = f"{remote.name}/{revision}"
    if not _deepen_until(project, lambda: bool(repository.resolve(revision))):
        raise NeedsPerson(f"--since {revision} names no commit. Give a commit, branch or tag, or leave it out.")
    return fingerprints_at(project, str(repository.resolve(revision)))


def is_superseded(project: Project, tip: str, component: str, ours: Green, theirs: Green | None) -> bool:
    """Whether the state already speaks of later code than ours."""
    if not theirs or theirs.commit == ours.commit:
        return False
    if project.repository.is_ancestor(ours.commit, theirs.commit):
        return True
    # After a revert the record is still right, although its commit is older.
    return ours.fingerprint != theirs.fingerprint == fingerprints_at(project, tip)[component]


def _off_branch(project: Project, head: str) -> str:
    repository, branch = project.repository, project.store.branch
    # Gitea's dispatch event names the branch as the request did, with or without the prefix.
    ref = project.environment.variables.get("GITHUB_REF", "").removeprefix("refs/heads/")
    if ref not in ("", branch) or repository.current_branch() not in (None, branch):
        return f"this is not the branch {branch}"
    tip = project.store.latest_tip().code
    if repository.is_ancestor(tip, head) and tip != head:
        return f"{head[:8]} is not pushed to {branch}"
    in_history = _deepen_until(project, lambda: repository.is_ancestor(head, tip))
    return "" if in_history else f"{head[:8]} is not on {branch}"


def _deepen_until(project: Project, found: Callable[[], bool]) -> bool:
    remote = project.store.upstream.remote
    for depth in _DEPTHS:
        if found() or not remote or not project.repository.is_shallow:
            break
        remote.deepen(depth)
    return found()
