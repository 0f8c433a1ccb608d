"""nightcrew has a git directory of its own, inside the repository's. All objects that it makes are written there.

So the person's `git gc` cannot remove what nightcrew still needs, and work that is rejected never enters their
repository. The directory borrows their objects, and includes their config for its filters and credentials.
"""

import hashlib
import logging
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from nightcrew.system.files import remove, write_atomically
from nightcrew.system.git.program import Git

PLACE = "nightcrew/git"
"""This is its path inside the repository's git directory."""

_CONFIG = "[include]\npath = ../../config\n[core]\nbare = false\n"
_SHA256 = "repositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"
_KEEP_NOTE = "nightcrew is about to give this pack a ref\n"

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class OwnGitDir:
    """This is that directory, for the repository whose git directory is `common_dir`."""

    common_dir: Path

    @property
    def path(self) -> Path:
        """This is the directory itself."""
        return self.common_dir / PLACE

    @property
    def objects(self) -> Path:
        """This is the folder of its objects."""
        return self.path / "objects"

    def create(self, git: Git) -> bool:
        """Make the directory unless it is there, and say whether it is. A repository may be read-only."""
        if (self.path / "HEAD").exists():
            return True
        is_sha256 = git("rev-parse", "--show-object-format").text == "sha256"
        try:
            for folder in (self.path, self.objects, self.objects / "info", self.path / "refs"):
                folder.mkdir(parents=True, exist_ok=True)
                # A repository that a team shares needs its permissions here too.
                shutil.copymode(self.common_dir / "objects", folder)
            # The path is relative, so that it holds in the sandbox and when the repository is moved.
            write_atomically(self.objects / "info/alternates", "../../../objects\n")
            write_atomically(self.path / "config", _CONFIG + _SHA256 if is_sha256 else _CONFIG)
            write_atomically(self.path / "HEAD", "ref: refs/heads/unused\n")
        except OSError as error:
            _log.debug("%s could not be made: %s", self.path, error)
            return False
        return True

    def hold(self, name: str, object_ids: Iterable[str]) -> None:
        """Give these objects refs, in place of those that were held under this name before."""
        folder = self.path / "refs/held" / hashlib.sha256(name.encode(errors="replace")).hexdigest()[:16]
        wanted = set(object_ids)
        present = {ref.name for ref in folder.glob("*")}
        for object_id in wanted - present:
            folder.mkdir(parents=True, exist_ok=True)
            (folder / object_id).write_text(f"{object_id}\n")
        for object_id in present - wanted:
            (folder / object_id).unlink(missing_ok=True)
        if present and not wanted:
            shutil.rmtree(folder, ignore_errors=True)

    def prune(self, git: Git, older_than: float) -> None:
        """Remove the objects that have no ref, and that nothing has used for that many seconds."""
        self._remove_leftovers(time.time() - older_than)
        (self.path / "shallow").unlink(missing_ok=True)
        if (self.common_dir / "shallow").exists():
            shutil.copyfile(self.common_dir / "shallow", self.path / "shallow")
        reply = git.but(GIT_DIR=str(self.path)).attempt("prune", f"--expire={int(older_than)}.seconds.ago")
        if not reply.ok:
            _log.debug("%s could not be pruned: %s", self.path, reply.stderr)

    @contextmanager
    def handed_over(self, git: Git, commits: Iterable[str], known: Iterable[str]) -> Iterator[None]:
        """Copy commits into the person's repository, which has the `known` ones, for the block to give them a ref.

        They go as a pack with a `.keep` file, as a fetch's do. A `git gc` at that moment would remove loose objects.
        """
        revisions = "".join(f"{name}\n" for name in (*commits, *(f"^{commit}" for commit in known)))
        packs = self.common_dir / "objects/pack"
        packs.mkdir(exist_ok=True)
        keep_files = []
        try:
            with tempfile.TemporaryDirectory(prefix="tmp-", dir=self.path) as scratch:
                git("pack-objects", "--revs", "--quiet", "--non-empty", f"{scratch}/pack", stdin=revisions.encode())
                for index in Path(scratch).glob("*.idx"):
                    keep_files.append(packs / f"{index.stem}.keep")
                    keep_files[-1].write_text(_KEEP_NOTE)
                    # Git takes a pack for whole once its index is there.
                    for file in (index.with_suffix(".pack"), index):
                        shutil.move(file, packs / file.name)
            yield
        finally:
            for keep_file in keep_files:
                keep_file.unlink(missing_ok=True)

    def _remove_leftovers(self, before: float) -> None:
        """Remove what a hand-over that was killed before that time has left."""
        keep_files = (self.common_dir / "objects/pack").glob("*.keep")
        for path in (*self.path.glob("tmp-*"), *keep_files):
            # Another run may be handing over right now, and remove its own.
            with suppress(FileNotFoundError):
                if path.stat().st_mtime < before and (path.is_dir() or path.read_bytes() == _KEEP_NOTE.encode()):
                    remove(path)
