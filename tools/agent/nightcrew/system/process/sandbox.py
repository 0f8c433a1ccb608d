"""Running a command under bubblewrap: what it may write to, and what it cannot see."""

import os
import pwd
import shutil
import subprocess
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from nightcrew.errors import NeedsPerson
from nightcrew.model.text import one_line

OBJECTS = Path("/run/nightcrew/objects")
"""Where a clone finds the project's git objects, since their own folder is out of sight."""

_PRIVATE = ("/home", "/root", "/tmp", "/var/tmp", "/run", "/mnt", "/media")
_PRIVATE_VARIABLES = ("HOME", "TMPDIR", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_RUNTIME_DIR", "RUNNER_TEMP")
_CREDENTIAL_VARIABLES = ("SSH_AUTH_SOCK", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GITHUB_EVENT_PATH")
_CREDENTIALS = ("~/.ssh", "~/.gnupg", "~/.cargo/credentials", "~/.cargo/credentials.toml", "/etc/gitconfig")
# Each names a toolchain or a certificate.
_TOOL_VARIABLES = ("_ROOT", "_HOME", "GOROOT", "_CERT", "_CERTS", "_CERT_FILE", "_CERT_DIR", "_BUNDLE", "NVM_DIR")
_TOOL_FOLDERS = ("~/.rustup", "~/.local/share/uv/python", "~/.local/share/mise", "~/.local/lib")
_ISOLATION = ("--unshare-pid", "--unshare-ipc", "--unshare-uts", "--new-session", "--die-with-parent")


class Sandbox:
    def __init__(
        self,
        environ: Mapping[str, str],
        *,
        hidden: Iterable[Path],
        objects: Path,
        caches: Iterable[str],
        readable: Iterable[str],
    ) -> None:
        self._environ, self._objects = environ, objects
        self._home = Path(environ.get("HOME") or "/root").resolve()
        self._project = [path.resolve() for path in hidden]
        self._caches, self._declared = [*map(self._path, caches)], [*map(self._path, readable)]
        named = (environ.get(name, "") for name in (*_PRIVATE_VARIABLES, *_CREDENTIAL_VARIABLES))
        private = [*_PRIVATE, *_CREDENTIALS, *named]
        with suppress(KeyError):
            private.append(pwd.getpwuid(os.getuid()).pw_dir)
        self._hidden = {self._path(name) for name in private if name.startswith(("/", "~"))} - {Path("/")}
        self._hidden.update(self._project)
        self._bwrap = shutil.which("bwrap", path=environ.get("PATH")) or ""

    def check(self) -> None:
        """Raises unless a command can be started in it."""
        advice = "Install bubblewrap, on a Linux that allows user namespaces, or set sandbox = false under [agent]."
        if not self._bwrap:
            raise NeedsPerson(f"The sandbox needs `bwrap`, which is not on PATH. {advice}")
        for cache in self._caches:
            cache.mkdir(parents=True, exist_ok=True)
        argv = self.wrap(["/bin/sh", "-c", ":"], Path("/"), [], {})
        tried = subprocess.run(argv, capture_output=True, stdin=subprocess.DEVNULL, env={}, check=False)
        if tried.returncode:
            said = one_line(tried.stderr.decode(errors="replace"), 400)
            raise NeedsPerson(f"The sandbox cannot start: {said or f'exit code {tried.returncode}'}\n{advice}")

    def wrap(self, argv: Sequence[str], cwd: Path, writable: Iterable[Path], env: Mapping[str, str]) -> list[str]:
        """`env` is the command's, and tells which tools it needs to see."""
        mounts = {path: _read_only(path) for path in (*self._tools(env), *_program(argv, self._may_show))}
        mounts |= {path: _hide(path) for path in self._hidden}
        # It may be a link into /run.
        mounts |= {path: _read_only(path) for path in (Path("/etc/resolv.conf").resolve(), *self._declared)}
        mounts |= {path: ["--bind", str(path), str(path)] for path in (*self._caches, *writable)}
        # A deeper mount goes over a shallower one.
        ordered = (mounts[path] for path in sorted(mounts, key=lambda path: len(path.parts)) if path.exists())
        return [
            *(self._bwrap, *_ISOLATION, "--cap-drop", "ALL", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
            *(word for mount in ordered for word in mount),
            *("--ro-bind", str(self._objects), str(OBJECTS), "--chdir", str(cwd), "--", *argv),
        ]

    def _tools(self, env: Mapping[str, str]) -> Iterator[Path]:
        """The installations that would else be hidden with the home folder."""
        named = [value for name, value in env.items() if name.endswith(_TOOL_VARIABLES) and "XDG" not in name]
        found = {self._path(name) for name in (*named, *_TOOL_FOLDERS) if name.startswith(("/", "~"))}
        for folder in (Path(each) for each in env.get("PATH", "").split(":") if each.startswith("/")):
            if self._may_show(folder):
                links = (path.resolve().parent for path in folder.glob("*") if path.is_symlink())
                found |= {each for bin_folder in (folder, *links) for each in _installation(bin_folder)}
        return filter(self._may_show, found)

    def _may_show(self, path: Path) -> bool:
        """Whether it is hidden only because of where it is."""
        too_wide = path in self._hidden or path in (self._home / ".local", self._home / ".config")
        in_project = any(map(path.is_relative_to, self._project))
        return not too_wide and not in_project and any(map(path.is_relative_to, self._hidden))

    def _path(self, name: str) -> Path:
        return (self._home / name.removeprefix("~/")).resolve() if name != "~" else self._home


def _installation(folder: Path) -> list[Path]:
    packages = [parent for parent in folder.parents if parent.name == "node_modules"]
    return [folder, *packages, *([folder.parent] if folder.name in ("bin", "shims") else [])]


def _program(argv: Sequence[str], may_show: Callable[[Path], bool]) -> Iterator[Path]:
    """The files that a command line names, with what is installed beside them."""
    for file in (Path(word) for word in argv if word.startswith("/") and os.path.isfile(word)):  # noqa: PTH113
        folders = [*filter(may_show, (*_installation(file.parent), *_installation(file.resolve().parent)))]
        yield from folders
        yield from (each for each in {file, file.resolve()} if not each.is_symlink())


def _read_only(path: Path) -> list[str]:
    return ["--ro-bind", str(path), str(path)]


def _hide(path: Path) -> list[str]:
    return ["--tmpfs", str(path)] if path.is_dir() else ["--dev-bind", os.devnull, str(path)]
