"""This module signs commits through git: with the person's own settings, or with a key from a secret."""

import logging
import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from nightcrew.config.environment import SIGNING_KEY
from nightcrew.errors import NeedsPerson
from nightcrew.model.text import one_line
from nightcrew.system.git.program import Git
from nightcrew.system.process.trusted import Program, Reply

_GPG_ARMOUR = "BEGIN PGP PRIVATE KEY BLOCK"
_GPG_SECRETS = "private-keys-v1.d"
_GPG_TIMEOUT_SECONDS = 60
# `gpg --with-colons` gives a fingerprint or a user's name in this field.
_GPG_VALUE_FIELD = 9

_log = logging.getLogger(__name__)


class CannotSign(NeedsPerson):
    """The config asks for signed commits, and git cannot make one."""

    def __init__(self, complaint: str, *, has_secret: bool) -> None:
        advice = f"Make `git commit -S` work here, or put a private key in {SIGNING_KEY}."
        if has_secret:
            advice = f"{SIGNING_KEY} must hold a whole private key with no passphrase: OpenSSH, or armoured gpg."
        problem = f"[commits] has sign = true, but git cannot sign: {one_line(complaint, 500).rstrip('.')}."
        super().__init__(problem, advice=advice)


class _Keyring(NamedTuple):
    """This is what gpg made of an imported key."""

    fingerprint: str
    owner: str
    public: bytes
    secret_files: dict[str, bytes]


class SecretKey:
    """This is a private key from a variable. It is offered to git for one signature at a time."""

    def __init__(self, text: str, git: Git) -> None:
        # A secret's last line break is often lost, and ssh-keygen needs it.
        self._content = ("\n".join(text.strip().splitlines()) + "\n").encode(errors="replace")
        self._is_gpg = _GPG_ARMOUR in text
        self._git = git
        self._lock = threading.Lock()

    @property
    def owner(self) -> str:
        """This is the "Name <email>" of a gpg key. An ssh key names nobody."""
        with self._lock:
            return self._keyring.owner if self._is_gpg else ""

    @contextmanager
    def signing_git(self) -> Iterator[Git]:
        """Yield a git that signs with this key, whatever the person's own settings are."""
        with self._lock, ExitStack() as stack:
            if self._is_gpg:
                keyring = self._keyring
                home = stack.enter_context(self._gpg_home())
                (home / "pubring.kbx").write_bytes(keyring.public)
                for name, content in keyring.secret_files.items():
                    stack.enter_context(_secret_file(home / _GPG_SECRETS / name, content))
                settings = ("gpg.format=openpgp", "gpg.openpgp.program=gpg", f"user.signingKey={keyring.fingerprint}")
                yield self._git.but(*settings, GNUPGHOME=str(home))
            else:
                key_file = Path(stack.enter_context(tempfile.TemporaryDirectory()), "key")
                stack.enter_context(_secret_file(key_file, self._content))
                settings = ("gpg.format=ssh", "gpg.ssh.program=ssh-keygen", f"user.signingKey={key_file}")
                yield self._git.but(*settings, SSH_ASKPASS_REQUIRE="never")

    @cached_property
    def _keyring(self) -> _Keyring:
        """This is the imported key. It is on disk only during the first signature, which precedes every agent."""
        with self._gpg_home() as home:
            imported = self._run(home, "gpg", "--import", stdin=self._content)
            listing = self._run(home, "gpg", "--with-colons", "--list-secret-keys").text
            rows = [line.split(":") for line in listing.splitlines()]
            fingerprints = [row[_GPG_VALUE_FIELD] for row in rows if row[0] == "fpr"]
            owners = [row[_GPG_VALUE_FIELD] for row in rows if row[0] == "uid"]
            if not fingerprints or not owners:
                raise CannotSign(imported.stderr, has_secret=True)
            secret_files = {file.name: file.read_bytes() for file in (home / _GPG_SECRETS).iterdir()}
            return _Keyring(fingerprints[0], owners[0], (home / "pubring.kbx").read_bytes(), secret_files)

    @contextmanager
    def _gpg_home(self) -> Iterator[Path]:
        """Yield an empty home for gpg, and afterwards stop the gpg-agent that knows its keys."""
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            home = Path(folder)
            (home / _GPG_SECRETS).mkdir(mode=0o700)
            (home / "gpg.conf").write_text("batch\npinentry-mode loopback\ntrust-model always\n")
            try:
                yield home
            finally:
                stopped = self._run(home, "gpgconf", "--kill", "gpg-agent")
                if not stopped.ok:
                    _log.debug("gpg-agent is left to notice that its home is gone: %s", stopped.stderr)

    def _run(self, home: Path, *argv: str, stdin: bytes = b"") -> Reply:
        variables = {name: value for name, value in self._git.env.items() if name != SIGNING_KEY}
        try:
            program = Program(argv, home, variables | {"GNUPGHOME": str(home)})
        except FileNotFoundError:
            return Reply(127, b"", f"{argv[0]} is not on PATH")
        return program.finish(stdin, _GPG_TIMEOUT_SECONDS)


@contextmanager
def _secret_file(path: Path, content: bytes) -> Iterator[None]:
    """Make a secret readable at a path in a private folder. On Linux it stays in memory, so a kill leaves nothing."""
    open_files = Path("/proc/self/fd")
    if hasattr(os, "memfd_create") and open_files.is_dir():
        with os.fdopen(os.memfd_create("key"), "wb", buffering=0) as file:
            os.fchmod(file.fileno(), 0o600)
            file.write(content)
            path.symlink_to(open_files.resolve() / str(file.fileno()))
            yield
    else:
        path.touch(mode=0o600)
        path.write_bytes(content)
        yield
