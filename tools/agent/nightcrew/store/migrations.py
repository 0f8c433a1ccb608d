"""Bringing stored files up to this release's format, and undoing an upgrade or an import.

Format 0 is any JSON state file with no `version`. Its tasks may lack ids, spell keys and statuses freely, or be a bare
list. The readers accept all that, so the step to format 1 is to write back what they read.
"""

import json
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from nightcrew.errors import NeedsPerson
from nightcrew.model import layout
from nightcrew.model.document import FORMAT_VERSION
from nightcrew.model.reading import BadFile
from nightcrew.model.text import listed
from nightcrew.model.work import SKIP_CI
from nightcrew.store.store import Store, Tip, Transaction

_STEP = "^nightcrew: (upgrade|import|roll back) "


@dataclass(frozen=True)
class Upgraded:
    files: list[str]
    old: int
    backup: str
    """The commit before it."""


def upgrade(store: Store) -> Upgraded:
    def migrate(transaction: Transaction) -> Upgraded:
        state, tip = transaction.state, transaction.tip
        old = min(state.outdated.values(), default=FORMAT_VERSION)
        done = Upgraded(sorted(state.outdated), old, tip.state or tip.code)
        for component in sorted({layout.component_of(path) or "" for path in done.files} - {""}):
            state.record(component, "upgrade", details={"from": old, "to": FORMAT_VERSION, "backup": done.backup})
        state.outdated.clear()
        return done

    return store.transact(f"upgrade the state to format {FORMAT_VERSION}", migrate)


def roll_back(store: Store) -> str:
    """Returns what was undone."""

    def undo(transaction: Transaction) -> str:
        commit, what = _last_step(store, transaction.tip)
        before = store.entries(Tip(transaction.tip.code, store.repository.resolve(f"{commit}^")))
        after, now = store.entries(Tip(commit, commit)), store.entries(transaction.tip)
        changed = [path for path in after if after[path] != before.get(path)]
        later = [path for path in changed if not path.endswith(".jsonl") and now.get(path) != after[path]]
        for path in changed:
            if not path.endswith(".jsonl"):
                transaction.files[path] = before.get(path)
            elif what.startswith("import") and path in now:
                blobs = (each[path].id if path in each else "" for each in (before, after, now))
                transaction.files[path], spoken_of = _without_imported(store, *blobs)
                later += [path] * spoken_of
        if later:
            raise _would_lose(what, f"{listed(later, 3)} changed since")
        empty = store.repository.write(b"").id
        try:
            store.state(transaction.tip, {path: before[path].id if path in before else empty for path in changed})
        except BadFile as error:
            raise _would_lose(what, str(error).partition(". ")[0]) from None
        for component in sorted({layout.component_of(path) or "" for path in changed} - {""}):
            transaction.state.record(component, "rollback", details={"of": what, "commit": commit})
        transaction.subject = f"roll back {commit}"
        return what

    return store.transact("roll back", undo)


def _last_step(store: Store, tip: Tip) -> tuple[str, str]:
    log = store.repository.git("log", "-E", f"--grep={_STEP}", "--format=%H %s", tip.state or tip.code, "--").text
    undone = set(re.findall(r"nightcrew: roll back (\w+)", log))
    for commit, what in re.findall(r"(?m)^(\w+) nightcrew: ((?:upgrade|import) .*)", log):
        if commit not in undone and (store.repository.resolve(f"{commit}^") or not store.repository.is_shallow):
            return commit, what.removesuffix(SKIP_CI).strip()
    hint = " This clone is shallow: `git fetch --unshallow` may find one." if store.repository.is_shallow else ""
    raise NeedsPerson(f"There is no upgrade or import to roll back.{hint}")


def _without_imported(store: Store, *blobs: str) -> tuple[bytes, bool]:
    """A history without what an import added about its tasks, and whether later lines speak of those."""
    contents = store.repository.read(filter(None, blobs))
    before, after, now = (contents.get(blob, b"").splitlines() for blob in blobs)
    added = {line for line in Counter(after) - Counter(before) if _task_of(line)}
    kept, tasks = [line for line in now if line not in added], set(map(_task_of, added))
    return b"".join(line + b"\n" for line in kept), any(_task_of(line) in tasks for line in set(kept) - set(before))


def _task_of(line: bytes) -> str:
    with suppress(ValueError, AttributeError):
        return str(json.loads(line).get("task") or "")
    return ""


def _would_lose(what: str, why: str) -> NeedsPerson:
    return NeedsPerson(
        f'To roll back "{what}" would lose later work: {why}. Nothing was changed. Edit by hand instead.'
    )
