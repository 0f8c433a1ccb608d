"""The one way to change state: a transaction."""

import random
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from secrets import token_hex
from typing import TypeVar

from nightcrew.errors import NeedsPerson, NightcrewError, TryLater
from nightcrew.model import layout
from nightcrew.model.secrets import Secrets
from nightcrew.model.state import State
from nightcrew.model.text import one_line
from nightcrew.model.work import SKIP_CI, Work, inert
from nightcrew.store import formats
from nightcrew.store.upstream import Move, Upstream
from nightcrew.system import deadline
from nightcrew.system.files import locked
from nightcrew.system.git.remote import Refused, Unreachable
from nightcrew.system.git.repository import Files, Repository
from nightcrew.system.git.trees import Change, Entry

T = TypeVar("T")

PROTECTED = (
    f'For a protected branch, set landing = "pull_request" and state_branch = "nightcrew/state" in {layout.CONFIG}.'
)
_RACES = 1000
_LONGEST_BACK_OFF = 2
# A transaction may start from a tip this old. If it has moved, git refuses the push.
_FRESH_SECONDS = 0.5
# The lock is only a queue, so one that a frozen process holds is passed.
_LONGEST_TURN = 15
_FAILURES = 4


@dataclass(frozen=True)
class Tip:
    code: str
    state: str | None
    """The same commit, unless state has a branch of its own. None while that branch does not exist."""


@dataclass
class Transaction:
    """One try at a change. It is thrown away, and made again, when another writer gets there first."""

    tip: Tip
    state: State
    subject: str = ""
    landing: str | None = None
    """A commit on top of `tip.code` that lands with this change."""
    files: dict[str, bytes | Entry | None] = field(default_factory=dict)
    """State files written as they are."""


class Store:
    def __init__(
        self,
        repository: Repository,
        upstream: Upstream,
        *,
        branch: str,
        state_branch: str,
        author: str,
        operator: str,
        secrets: Secrets,
    ) -> None:
        self.repository, self.upstream = repository, upstream
        self.branch, self.state_branch = branch, state_branch or branch
        self._author, self.operator, self._secrets = author, operator, secrets
        self.after_write: Callable[[Tip], None] = lambda tip: None
        self._turn = threading.RLock()
        self._has_turn = False
        self.seen: Tip | None = None
        """The latest tip that this process has fetched or written."""
        self._fresh_until = 0.0
        self._known: formats.Known = {}

    def last_known_tip(self) -> Tip:
        """Needs no network."""
        code = self.upstream.last_known(self.branch) or self.repository.resolve("HEAD")
        return self._tip(code, self.upstream.last_known)

    @property
    def known_tip(self) -> Tip:
        return self.seen or self.last_known_tip()

    def latest_tip(self, patience: float = 0) -> Tip:
        with self.turn():
            try:
                return self._fetch()
            except Unreachable:
                if deadline.is_past():
                    raise
                from nightcrew.system.retry import retrying  # Slow to import, and seldom needed.

                return retrying(Unreachable, _FAILURES, patience)(self._fetch)

    def tip_or_cached(self) -> Tip:
        """The latest tip, if the remote answers at the first try."""
        with suppress(NightcrewError), self.turn():
            if time.monotonic() >= self._fresh_until:
                self._fetch()
        return self.known_tip

    def _fetch(self) -> Tip:
        return self._see(self._tip(self.upstream.latest(self.branch), self.upstream.latest))

    def _tip(self, code: str | None, find: Callable[[str], str | None]) -> Tip:
        if code is None:
            remote = self.upstream.remote
            raise NeedsPerson(
                f"{remote.name} has no branch {self.branch}, and nightcrew never creates it. "
                f"Push it (`git push -u {remote.name} {self.branch}`), set `branch` in the config, or use --local."
                if remote
                else f"The branch {self.branch} has no commit. Commit the project first, or set `branch`."
            )
        return Tip(code, code if self.state_branch == self.branch else find(self.state_branch))

    def entries(self, tip: Tip) -> dict[str, Entry]:
        """The state files. A state branch that does not exist yet starts with those of the code branch."""
        found = self.repository.entries(tip.state or tip.code, layout.FOLDER)
        return {path: entry for path, entry in found.items() if layout.is_state(path)}

    def read(self, tip: Tip, path: str) -> bytes:
        entry = self.repository.entries(tip.state or tip.code, path).get(path)
        return self.repository.read([entry.id]).get(entry.id, b"") if entry else b""

    def state(self, tip: Tip, edits: Mapping[str, str] | None = None) -> State:
        """`edits` are blob ids to read in place of the tip's files."""
        return self._load(tip, edits or {}).state

    def _load(self, tip: Tip, edits: Mapping[str, str]) -> formats.Loaded:
        blobs = {path: entry.id for path, entry in self.entries(tip).items()} | dict(edits)
        wanted = {path: blob for path, blob in blobs.items() if path.endswith(".json")}
        contents = self.repository.read(wanted.values())
        files = {path: contents[blob] for path, blob in wanted.items()}
        return formats.Loaded(files, datetime.now(UTC), self.operator, self._known)

    def commit(self, parent: str | None, files: Files, message: str) -> str:
        """A commit by the bot that no branch points to yet."""
        return self.repository.commit(parent, files, self._secrets.mask(message), self._author)

    def amend(self, work: Work, changes: Iterable[Change]) -> Work:
        """The work with these changes too, again as one commit on its base."""
        files = self.repository.edits(work.base, work.commit)
        files |= {path: new for path, _, new in changes}
        return replace(work, commit=self.commit(work.base, files, "Work to be judged") if files else work.base)

    def transact(
        self,
        subject: str,
        change: Callable[[Transaction], T],
        edits: Mapping[str, str] | None = None,
        *,
        patience: float = 0,
    ) -> T:
        """Apply `change` to the latest state and publish the result. If nothing changed, nothing is pushed.

        `patience` is for how many seconds a remote that is down is tried again.
        """
        with self.turn():
            tip = self.seen if self.seen and time.monotonic() < self._fresh_until else self.latest_tip(patience)
            unanswered: dict[str, T] = {}
            stuck_since = time.monotonic()
            for race in range(_RACES):
                loaded = self._load(tip, edits or {})
                transaction = Transaction(tip, loaded.state, subject)
                result = change(transaction)
                if not (moves := self._moves(transaction, loaded)):
                    return result
                if self._publish(moves, tip):
                    return result
                unanswered[moves[self.state_branch].new] = result
                # The wait comes before the fetch, or the next try would start out of date.
                deadline.sleep(random.uniform(0, min(0.05 * 2 ** min(race, 10), _LONGEST_BACK_OFF)))
                before, tip = tip, self.latest_tip(patience)
                if tip.state and tip.state != before.state:
                    # A push may have arrived, even late, although its reply did not.
                    if arrived := [commit for commit in unanswered if self.repository.is_ancestor(commit, tip.state)]:
                        self.after_write(tip)
                        return unanswered[arrived[0]]
                    unanswered, stuck_since = {}, time.monotonic()
                elif deadline.is_past() or (
                    len(unanswered) >= _FAILURES and time.monotonic() - stuck_since >= patience
                ):
                    break
        if deadline.is_past():
            raise Unreachable("The remote did not answer before the run had to stop.")
        if unanswered:
            raise Unreachable(f"The push to {self.state_branch} keeps failing. Try `git push` by hand to see why.")
        raise TryLater(f"Other writers kept moving {self.state_branch}. Try again later.")

    def _moves(self, transaction: Transaction, loaded: formats.Loaded) -> dict[str, Move]:
        tip, landing = transaction.tip, transaction.landing

        def read(path: str) -> bytes:
            return written if isinstance(written := transaction.files.get(path), bytes) else self.read(tip, path)

        changed = loaded.changed_files(read, self._secrets.mask_bytes)
        files = {**transaction.files, **changed}
        if not files:
            return {}
        loaded.check()
        together = self.state_branch == self.branch
        # A forge reads [skip ci] from a push's last commit, and then skips the code beneath it too.
        skip = "" if landing and together else f" {SKIP_CI}"
        # Without the nonce two writers could build the same commit, and both believe that they won.
        message = f"nightcrew: {inert(one_line(transaction.subject))}{skip}\n\nTransaction: {token_hex(8)}"
        if together:
            return {self.branch: Move(tip.code, self.commit(landing or tip.code, files, message))}
        seed = {} if tip.state else self.entries(tip)
        moves = {self.branch: Move(tip.code, landing)} if landing else {}
        return moves | {self.state_branch: Move(tip.state, self.commit(tip.state, seed | files, message))}

    def _publish(self, moves: dict[str, Move], tip: Tip) -> bool:
        self._fresh_until = 0
        try:
            published = self.upstream.publish(moves)
        except Refused as refusal:
            raise Refused(f"{refusal}\n{PROTECTED}") from None
        if published:
            code = moves[self.branch].new if self.branch in moves else tip.code
            self.after_write(self._see(Tip(code, moves[self.state_branch].new)))
        return published

    def _see(self, tip: Tip) -> Tip:
        self.seen, self._fresh_until = tip, time.monotonic() + _FRESH_SECONDS
        return tip

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Queue behind this machine's other writers."""
        with self._turn:
            if self._has_turn:
                yield
                return
            with locked(self.repository.common_dir / "nightcrew" / "store.lock", _LONGEST_TURN):
                self._has_turn = True
                try:
                    yield
                finally:
                    self._has_turn = False
