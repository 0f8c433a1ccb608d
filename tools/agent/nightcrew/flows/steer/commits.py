"""Which commits belong to which task: those that a person linked, and those with a `Task:` trailer."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime

from pydantic import AwareDatetime, Field, ValidationError

from nightcrew.errors import NeedsPerson
from nightcrew.flows.project import Project
from nightcrew.model import layout
from nightcrew.model.document import Document
from nightcrew.model.event import LINK
from nightcrew.model.state import State
from nightcrew.model.task import TaskRef
from nightcrew.store import history
from nightcrew.store.store import Transaction
from nightcrew.system.git.repository import Repository


class FileChange(Document):
    path: str
    lines_added: int = 0
    lines_deleted: int = 0


class Record(Document):
    commit: str
    subject: str = ""
    author: str = ""
    branch: str = ""
    time: AwareDatetime
    files: list[FileChange] = Field(default_factory=list)


def link(project: Project, name: str, revision: str | None, warn: Callable[[str], None]) -> tuple[TaskRef, Record]:
    """The record holds the files, so it outlives a rebase, and is whole in a clone that lacks the commit."""
    repository = project.repository
    if not (commit := repository.resolve(revision) if revision else _latest_code(repository)):
        raise NeedsPerson(f"There is no commit {revision or 'with code'} to link. Commit your work first.")
    [(_, record)] = _log(repository, "-1", commit)
    record.branch = repository.current_branch() or ""

    def add(transaction: Transaction) -> TaskRef:
        ref = transaction.state.find(name)
        events = history.events(project.store, transaction.tip, [ref.component], lambda _: None, containing=commit)
        if not any((event.action, event.task) == (LINK, ref.id) for _, event in events):
            transaction.state.record(ref.component, LINK, task=ref.id, details=record.model_dump(mode="json"))
        transaction.subject = f"link {commit[:8]} to {ref}"
        return ref

    ref, pattern = project.write("link a commit", add), project.settings.branch_pattern
    if pattern and not _follows(record.branch, pattern, ref):
        wanted = pattern.replace("{id}", ref.id)
        warn(f"The branch {record.branch or 'HEAD'} does not follow branch_pattern, which asks for {wanted}.")
    return ref, record


def records(project: Project, state: State, warn: Callable[[str], None]) -> list[tuple[TaskRef, Record]]:
    """Newest first."""
    store, found = project.store, {}
    tip = store.last_known_tip()
    heads = (tip.code, *filter(None, [project.repository.resolve("HEAD")]))
    for names, record in _log(project.repository, "-i", "--grep=^Task:", *heads):
        for name in names:
            with suppress(NeedsPerson):
                found[state.find(name), record.commit[:7]] = record
    for component, event in history.events(store, tip, [], warn, containing=LINK):
        with suppress(ValidationError):
            record = Record.model_validate({"time": event.time, **event.details})
            found.setdefault((TaskRef(component, event.task), record.commit[:7]), record)
    if project.repository.is_shallow:
        warn("This clone is shallow, so older commits are missing. `git fetch --unshallow` gets them.")
    return sorted(((ref, record) for (ref, _), record in found.items()), key=lambda each: each[1].time, reverse=True)


def _latest_code(repository: Repository) -> str | None:
    """HEAD is often one of nightcrew's state commits."""
    git = repository.git.but(GIT_LITERAL_PATHSPECS="0")
    return git.attempt("rev-list", "-1", "HEAD", "--", ".", f":(exclude){layout.FOLDER}").text or None


def _follows(branch: str, pattern: str, ref: TaskRef) -> bool:
    number = re.search(r"\d+$", ref.id)
    ids = re.escape(ref.id) + (rf"|(?:feature|task)[_-]?0*{int(number[0])}" if number else "")
    parts = {"*": ".*", "{id}": rf"(?:{ids})(?!\d)"}
    expression = "".join(parts.get(part) or re.escape(part) for part in re.split(r"(\*|\{id\})", pattern))
    return bool(re.fullmatch(expression, branch, re.I))


def _log(repository: Repository, *arguments: str) -> Iterator[tuple[list[str], Record]]:
    """Each commit, with the tasks that its trailers name."""
    fields = "%x00%x01%H%n%ct%n%an%n%(trailers:key=Task,valueonly,unfold,separator=%x2C)%n%s%x00"
    options = ("--no-show-signature", "--no-renames", "--root", "--numstat", "-z", f"--format={fields}")
    for entry in repository.git("log", *options, *arguments, "--").text.split("\0\x01")[1:]:
        about, *stats = entry.split("\0")
        commit, seconds, author, tasks, subject = about.split("\n", 4)
        counted = (stat.lstrip("\n").split("\t", 2) for stat in stats if stat.count("\t") >= 2)
        files = [
            FileChange(path=path, lines_added=int(added.strip("-") or 0), lines_deleted=int(deleted.strip("-") or 0))
            for added, deleted, path in counted
        ]
        time = datetime.fromtimestamp(int(seconds), UTC)
        names = [name.strip() for name in tasks.split(",") if name.strip()]
        yield names, Record(commit=commit, subject=subject, author=author, time=time, files=files)
