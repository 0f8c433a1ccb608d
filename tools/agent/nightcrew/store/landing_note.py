"""A clone remembers which landings it has seen, since a rewind can take them out of the state too."""

import logging
import re
from pathlib import Path
from typing import Self
from urllib.parse import quote

from pydantic import BaseModel, ValidationError

from nightcrew.system.files import write_atomically
from nightcrew.system.git.repository import Repository

_ID = re.compile(r"(?!0+$)[0-9a-f]{40,64}")

_log = logging.getLogger(__name__)


class LandingNote(BaseModel, frozen=True, defer_build=True):
    """This is what a clone knew when the state last agreed with the branch's history."""

    code: str = ""
    state: str | None = None
    reflog_entry: str = ""
    """This was the last entry in the branch's reflog."""
    landings: dict[str, str] = {}
    """These are the names of the tasks, by the commits that landed them."""
    rewritten: dict[str, str] = {}
    """These commits have the change of a landing without its trailer. They are given by that landing."""
    awaits_merge: bool = False
    """A task waited for its pull request, so it may be completed with a commit that has been looked at already."""

    @classmethod
    def read(cls, repository: Repository, ref: str) -> Self:
        """Return the note for a branch, which is empty if there is none."""
        try:
            return cls.model_validate_json(_file(repository, ref).read_bytes())
        except (OSError, ValidationError) as error:
            _log.debug("There is no note of the landings on %s: %s", ref, error)
            return cls()

    def write(self, repository: Repository, ref: str) -> None:
        """Store the note, if the git directory can be written."""
        try:
            write_atomically(_file(repository, ref), self.model_dump_json())
        except OSError as error:
            _log.debug("The landings on %s are not noted: %s", ref, error)


def reflog_since(repository: Repository, ref: str, known_entry: str) -> tuple[set[str], str]:
    """Return the commits that a ref has named since an entry of its reflog, and the last entry."""
    entries = _reflog(repository, ref)
    last_entry = entries.rstrip("\n").rpartition("\n")[2]
    if known_entry:
        entries = entries.rpartition(f"{known_entry}\n")[2]
    commits: set[str] = set()
    for entry in entries.split("\n"):
        commits.update(filter(_ID.fullmatch, entry.split(" ", 2)[:2]))
    return commits, last_entry


def _reflog(repository: Repository, ref: str) -> str:
    """Return a ref's reflog, the oldest entry first. Each line starts with one commit or two."""
    if (repository.common_dir / "reftable").is_dir():
        listed = repository.git.attempt("reflog", "show", "--format=%H %gd", "--date=unix", ref, "--").text
        return "".join(f"{line}\n" for line in reversed(listed.splitlines()))
    # Reading the file saves a process before each task, and also gives the commit that the clone began with.
    try:
        return (repository.common_dir / "logs" / ref).read_text("utf-8", errors="replace")
    except FileNotFoundError:
        return ""


def _file(repository: Repository, ref: str) -> Path:
    return repository.common_dir / "nightcrew" / "landings" / f"{quote(ref, safe='')}.json"
