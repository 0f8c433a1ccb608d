"""A person's edits to state: showing them to commands that read, and adopting them before a write."""

from collections.abc import Callable, Collection
from operator import attrgetter

from nightcrew.errors import NeedsPerson
from nightcrew.model import layout, reading
from nightcrew.model.secrets import Secrets
from nightcrew.model.state import State
from nightcrew.model.task import CLOSED, Task
from nightcrew.model.text import listed
from nightcrew.store import migrations
from nightcrew.store.checkout_updater import CheckoutUpdater
from nightcrew.store.store import Store, Tip, Transaction
from nightcrew.store.user_checkout import UserCheckout


class Sync:
    def __init__(self, store: Store, secrets: Secrets, warn: Callable[[str], None]) -> None:
        self._store, self._secrets, self._warn = store, secrets, warn
        self._repository = store.repository
        self._checkout = UserCheckout(store.repository)
        self.follower = CheckoutUpdater(store, warn)
        self._edits: dict[str, str] = {}

    def view(self) -> State:
        """What a read command shows: the last fetched tip, with the edits that the next write will adopt."""
        tip = self._store.last_known_tip()
        self._edits = edits = {} if self._checkout.is_mid_fast_forward() else self._checkout.uncommitted_state()
        for path in self._outdated(tip, edits):
            self._warn(f"Your uncommitted {path} is not shown: {self._store.state_branch} changed that file too.")
            del edits[path]
        if self._unpushed_state():
            self._warn("Local commits that change state are not pushed. --local shows them.")
        self._refuse_emptied(tip, edits)
        return self._checked(self._store.state(tip, edits))

    def blobs(self) -> dict[str, str]:
        """The state files as of the last `view`."""
        stored = self._store.entries(self._store.last_known_tip())
        return {path: entry.id for path, entry in stored.items()} | self._edits

    def read(self, paths: Collection[str]) -> dict[str, bytes]:
        """Missing ones are left out."""
        blobs = self.blobs()
        contents = self._repository.read(blob for path, blob in blobs.items() if path in paths)
        return {path: contents[blob] for path, blob in blobs.items() if path in paths}

    def copy_for_editing(self, path: str) -> None:
        """Put a state file where a person can edit it, in a checkout that does not follow the state's branch."""
        tip, file = self._store.last_known_tip(), self._repository.root / path
        if not file.exists() and file.parent.resolve().is_relative_to(self._repository.root):
            self._checkout.remember_adopted({path: self._store.entries(tip)[path].id})
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(self._store.read(tip, path))

    def start_writing(self, *, upgrade: bool = True) -> State:
        with self._store.turn():
            self._checkout.finish_fast_forward()
            tip = self._store.latest_tip()
            if commits := self._unpushed_state():
                raise NeedsPerson(
                    f"Local commits change nightcrew's state and are not pushed: {listed(commits, 5)}. "
                    "Push them, or work with --local."
                )
            if edits := self._checkout.uncommitted_state():
                self._adopt(tip, edits)
                tip = self._store.last_known_tip()
            state = self._checked(self._store.state(tip))
            self.follower.follow(tip)
            self._store.after_write = self.follower.follow
            self._edits = {}
            if upgrade and state.outdated:
                done = migrations.upgrade(self._store)
                self._warn(f"Upgraded {listed(done.files, 3)} from format {done.old}. The backup is {done.backup[:8]}.")
        return state

    def _adopt(self, tip: Tip, edits: dict[str, str]) -> None:
        def adopt(transaction: Transaction) -> None:
            self._refuse_outdated(transaction.tip, edits)
            stored = self._store.entries(transaction.tip)
            contents = self._repository.read(edits.values())
            for path, blob in edits.items():
                if path not in stored or stored[path].id != blob:
                    transaction.files[path] = self._secrets.mask_bytes(contents[blob])

        self._refuse_emptied(tip, edits)
        self._refuse_outdated(tip, edits)
        self._store.transact(f"adopt edits to {listed(edits, 3)}", adopt, edits)
        if still_dirty := edits.items() & self._checkout.uncommitted_state().items():
            self._checkout.remember_adopted(dict(still_dirty))

    def _refuse_emptied(self, tip: Tip, edits: dict[str, str]) -> None:
        """An editor that crashed, or a `>` onto the file being read, would else wipe every task."""
        contents = self._repository.read(edits.values())
        for path in (path for path in edits if path.endswith(".json")):
            if not reading.text_of(path, contents[edits[path]]).strip() and self._store.read(tip, path).strip():
                raise reading.BadFile(path, f"the file is empty. `git checkout -- {path}` restores it.")

    def _checked(self, state: State) -> State:
        for ref, task in state.tasks(attrgetter("__pydantic_extra__")):
            for key in task.model_extra or () if task.status not in CLOSED else ():
                if name := reading.meant(key, Task.model_fields):
                    self._warn(
                        f'{layout.task_list(ref.component)}: {ref.id} has "{key}", which is ignored. Is it "{name}"?'
                    )
        return state

    def _outdated(self, tip: Tip, edits: dict[str, str]) -> list[str]:
        """The edited files that are not based on the tip's version."""
        if not edits:
            return []
        stored, adopted = self._store.entries(tip), self._checkout.adopted()
        committed = self._repository.entries("HEAD", *edits) if self._repository.resolve("HEAD") else {}
        staged = self._repository.git("ls-files", "--stage", "--", *edits).text.split()
        return [
            path
            for path, blob in edits.items()
            if path in stored and stored[path] != committed.get(path)
            if stored[path].id not in (blob, adopted.get(path), *staged)
        ]

    def _refuse_outdated(self, tip: Tip, edits: dict[str, str]) -> None:
        remote, branch = self._store.upstream.remote, self._store.state_branch
        source = f"{remote.name}/{branch}" if remote else branch
        for path in self._outdated(tip, edits):
            raise NeedsPerson(
                f"{path}: you have uncommitted edits, and {source} has changed that file too. "
                f"Copy your version aside, run `git checkout {source} -- {path}`, and make the edit again."
            )

    def _unpushed_state(self) -> list[str]:
        if self._store.upstream.remote is None:
            return []
        heads = ("--ignore-missing", "HEAD", f"refs/heads/{self._store.branch}", "--not", "--remotes")
        log = self._repository.git("log", "--format=%x00%h", "--name-only", *heads, "--", layout.FOLDER)
        commits = (record.split("\n") for record in log.text.split("\0")[1:])
        return [commit for commit, *paths in commits if any(map(layout.is_state, paths))]
