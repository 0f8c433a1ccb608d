"""Running the git program."""

import os
import re
import signal
import subprocess
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

from nightcrew.errors import NeedsPerson
from nightcrew.system import deadline

DISK_FULL = re.compile(r"No space left on device|Disk quota exceeded|Out of diskspace|ENOSPC")
_TIMEOUT_SECONDS = 900
_REMOTE = ("fetch", "push", "ls-remote", "lfs")
# Inherited from a hook or an alias, these would point git at another repository.
_REPOSITORY_VARIABLES = frozenset(
    f"GIT_{name}"
    for name in (
        *("DIR", "WORK_TREE", "INDEX_FILE", "COMMON_DIR", "PREFIX", "NAMESPACE", "SHALLOW_FILE"),
        *("OBJECT_DIRECTORY", "ALTERNATE_OBJECT_DIRECTORIES", "QUARANTINE_PATH"),
    )
)
_CONFIG = (
    # Hooks may live in the work tree, where an agent's code would run with the forge token.
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "core.quotePath=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "submodule.recurse=false",
)


class GitError(NeedsPerson):
    def __init__(self, command: str, said: str) -> None:
        advice = "\nFree some space, and run again." if DISK_FULL.search(said) else ""
        super().__init__(f"git {command} failed: {said}{advice}")
        self.said = said


class _Process(subprocess.Popen[bytes]):
    def wait(self, timeout: float | None = None) -> int:
        """It is waited for only once its pipes have closed. A timed wait would sleep for as long as git ran."""
        return super().wait()


class Reply(NamedTuple):
    code: int
    stdout: bytes
    stderr: str

    @property
    def ok(self) -> bool:
        return self.code == 0

    @property
    def text(self) -> str:
        return os.fsdecode(self.stdout).rstrip("\n")

    @property
    def fields(self) -> list[str]:
        """The output of a command that was given -z."""
        return os.fsdecode(self.stdout).split("\0")[:-1]


@dataclass(frozen=True)
class Git:
    cwd: Path
    env: Mapping[str, str]
    config: tuple[str, ...] = _CONFIG

    @classmethod
    def at(cls, cwd: Path, environ: Mapping[str, str]) -> Self:
        env = {name: value for name, value in environ.items() if name not in _REPOSITORY_VARIABLES}
        quiet = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C", "LANGUAGE": "C"}
        return cls(cwd, {**env, **quiet, "GIT_LITERAL_PATHSPECS": "1"})

    def but(self, *config: str, cwd: Path | None = None, **env: str) -> Self:
        return replace(self, cwd=cwd or self.cwd, env={**self.env, **env}, config=self.config + config)

    def __call__(self, *args: str, stdin: bytes = b"") -> Reply:
        reply = self.attempt(*args, stdin=stdin)
        if not reply.ok:
            raise GitError(args[0], reply.stderr or f"exit code {reply.code}")
        return reply

    def start(self, *args: str) -> "subprocess.Popen[bytes]":
        options = [part for setting in self.config for part in ("-c", setting)]
        try:
            return _Process(
                ["git", *options, *args],
                cwd=self.cwd,
                env=self.env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                # Ctrl-C must not stop git half-way through a person's checkout.
                start_new_session=True,
            )
        except FileNotFoundError as error:
            if error.filename != "git":
                raise
            raise NeedsPerson("git is not on PATH. Install git 2.30 or newer.") from None

    def attempt(self, *args: str, stdin: bytes = b"") -> Reply:
        with self.start(*args) as process:
            try:
                stdout, stderr = (
                    _await_remote(process) if args[0] in _REMOTE else process.communicate(stdin, _TIMEOUT_SECONDS)
                )
            except subprocess.TimeoutExpired:
                # Unlike SIGKILL, this lets git remove its lock files.
                os.killpg(process.pid, signal.SIGTERM)
                return Reply(128, b"", "no answer in time")
        return Reply(process.returncode, stdout, stderr.decode(errors="replace").strip())


def _await_remote(process: "subprocess.Popen[bytes]") -> tuple[bytes, bytes]:
    """In short waits, since a stop signal may set a deadline meanwhile."""
    started = time.monotonic()
    while True:
        try:
            return process.communicate(timeout=0.1)
        except subprocess.TimeoutExpired:
            if deadline.is_past() or time.monotonic() - started > _TIMEOUT_SECONDS:
                raise


def nul_joined(paths: list[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)
