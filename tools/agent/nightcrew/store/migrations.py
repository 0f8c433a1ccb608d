"""This module brings stored files up to this release's format, and undoes an upgrade or an import.

Format 0 is any JSON state file with no `version`. Its tasks may lack ids, spell keys and statuses freely, or be a bare
list. The readers accept all that, so the step to format 1 is to write back what they read.
"""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from nightcrew.errors import NeedsPerson
from nightcrew.model import layout
from nightcrew.model.commit_messages import own_subject_in
from nightcrew.model.document import FORMAT_VERSION
from nightcrew.model.reading import BadFile
from nightcrew.model.text import listed
from nightcrew.store.store import Store, Tip, Transaction
from nightcrew.system.git.trees import Change, Entry

# The subjects of state commits are the only record of the steps that can be undone, and of those that were.
_STEP_OR_ROLLBACK = "(upgrade|import|roll back) "


@dataclass(frozen=True)
class Upgraded:
    """This says which files an upgrade rewrote."""

    files: list[str]
    old: int
    """This is the oldest format that any of them had."""
    backup: str
    """This commit has the files as they were before."""


@dataclass(frozen=True)
class _Step:
    """A step is an upgrade or an import that can be undone."""

    commit: str
    subject: str
    is_import: bool


def upgrade(store: Store) -> Upgraded:
    """Rewrite each state file that is in an older format."""

    def migrate(transaction: Transaction) -> Upgraded:
        state = transaction.state
        upgraded = Upgraded(
            files=sorted(state.outdated),
            old=min(state.outdated.values(), default=FORMAT_VERSION),
            backup=transaction.tip.state or transaction.tip.code,
        )
        for component in _components_of(upgraded.files):
            details = {"from": upgraded.old, "to": FORMAT_VERSION, "backup": upgraded.backup}
            state.record(component, "upgrade", details=details)
        # The store writes anew each file that is taken out of `outdated`.
        state.outdated.clear()
        return upgraded

    return store.transact(f"upgrade the state to format {FORMAT_VERSION}", migrate)


def roll_back(store: Store) -> str:
    """Undo the last upgrade or import, and return its subject. Refuse if that would lose later work."""
    empty_blob = store.repository.write(b"").id
    is_shallow = store.repository.is_shallow

    def undo(transaction: Transaction) -> str:
        step = _last_step(store, transaction.tip, is_shallow=is_shallow)
        before = store.entries(Tip(transaction.tip.code, store.repository.resolve(f"{step.commit}^")))
        after = store.entries(Tip(step.commit, step.commit))
        changed = [path for path in after if after[path] != before.get(path)]
        _restore_files(store, transaction, step, [Change(path, before.get(path), after[path]) for path in changed])
        # A file that the step did not touch may have come to depend on one that it did.
        old_blobs = {path: before[path].id if path in before else empty_blob for path in changed}
        try:
            store.state(transaction.tip, old_blobs)
        except BadFile as error:
            raise _would_lose(step, error.problem.removesuffix(".")) from None
        for component in _components_of(changed):
            transaction.state.record(component, "rollback", details={"of": step.subject, "commit": step.commit})
        transaction.subject = f"roll back {step.commit}"
        return step.subject

    return store.transact("roll back", undo)


def _last_step(store: Store, tip: Tip, *, is_shallow: bool) -> _Step:
    """Return the latest upgrade or import that has not been rolled back."""
    repository = store.repository
    options = ("-E", f"--grep={_STEP_OR_ROLLBACK}", "--no-show-signature", "-z", "--format=%H %B")
    subjects = {}
    for entry in repository.git("log", *options, tip.state or tip.code, "--").fields:
        commit, _, message = entry.partition(" ")
        subjects[commit] = own_subject_in(message)
    undone = {subject.removeprefix("roll back ") for subject in subjects.values()}
    for commit, subject in subjects.items():
        if commit in undone or not subject.startswith(("upgrade ", "import ")):
            continue
        # The oldest commit of a shallow clone only seems to have no parent, so what came before it is unknown.
        if repository.resolve(f"{commit}^") or not is_shallow:
            return _Step(commit, subject, is_import=subject.startswith("import "))
    advice = "This clone is shallow: `git fetch --unshallow` may find one." if is_shallow else ""
    raise NeedsPerson("There is no upgrade or import to roll back.", advice=advice)


def _restore_files(store: Store, transaction: Transaction, step: _Step, changes: list[Change]) -> None:
    """Undo the step's changes in the transaction, or raise `NeedsPerson` if later work rests on them."""
    current = store.entries(transaction.tip)
    changed_since = []
    for change in changes:
        path = change.path
        if not layout.is_history(path):
            transaction.files[path] = change.old
            if current.get(path) != change.new:
                changed_since.append(path)
        elif step.is_import and path in current:
            transaction.files[path], is_used_since = _without_imported(store, change, current[path])
            if is_used_since:
                changed_since.append(path)
    if changed_since:
        raise _would_lose(step, f"{listed(changed_since, limit=3)} changed since")


def _without_imported(store: Store, change: Change, current: Entry) -> tuple[bytes, bool]:
    """Return a history without what an import added about its tasks, and whether later lines speak of those tasks."""
    before = _lines_of(store, change.old)
    added = Counter(_lines_of(store, change.new)) - Counter(before)
    imported = {line for line in added if _task_of(line)}
    imported_tasks = {_task_of(line) for line in imported}
    kept = [line for line in _lines_of(store, current) if line not in imported]
    is_used_since = any(_task_of(line) in imported_tasks for line in set(kept) - set(before))
    return b"".join(line + b"\n" for line in kept), is_used_since


def _lines_of(store: Store, file: Entry | None) -> list[bytes]:
    if not file:
        return []
    return store.repository.read([file.id]).get(file.id, b"").splitlines()


def _task_of(line: bytes) -> str:
    """Return the id of the task that a line of history is about. It is empty too for a line that is no event."""
    try:
        event = json.loads(line)
    except ValueError:
        return ""
    if not isinstance(event, dict):
        return ""
    return str(event.get("task") or "")


def _components_of(paths: Iterable[str]) -> list[str]:
    components = {layout.component_of(path) for path in paths}
    return sorted(component for component in components if component)


def _would_lose(step: _Step, why: str) -> NeedsPerson:
    return NeedsPerson(
        f'To roll back "{step.subject}" would lose later work: {why}. Nothing was changed.',
        advice="Edit by hand instead.",
    )
