"""A private checkout has more than the commit's files: a `.git` for whatever runs inside, and `copy_files`."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from nightcrew.errors import NeedsPerson
from nightcrew.system.files import remove
from nightcrew.system.git.repository import Repository

# These are never part of a change, even where a project forgot to ignore them.
NEVER_COMMITTED = """\
.nightcrew/
/.cursorindexingignore
.DS_Store
__pycache__/
*.egg-info/
.venv/
.pytest_cache/
.mypy_cache/
.ruff_cache/
.dart_tool/
node_modules/
"""
_CONFIG = "[user]\nname = agent\nemail = agent@nightcrew.invalid\n[credential]\nhelper =\n"
_SHA256 = "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"


def make_git_dir(git_dir: Path, repository: Repository, objects: Path, head: str, index: Path) -> None:
    """Make a git directory with `head` checked out. It borrows the project's objects, and has no remote."""
    is_sha256 = len(head) == 64
    files = {
        "HEAD": "ref: refs/heads/work\n",
        "refs/heads/work": f"{head}\n",
        "config": _CONFIG + _SHA256 if is_sha256 else _CONFIG,
        "objects/info/alternates": f"{objects}\n",
        "info/exclude": NEVER_COMMITTED,
    }
    for name, text in files.items():
        (git_dir / name).parent.mkdir(parents=True, exist_ok=True)
        (git_dir / name).write_bytes(os.fsencode(text))
    shutil.copy2(index, git_dir / "index")
    if repository.is_shallow:
        shutil.copyfile(repository.common_dir / "shallow", git_dir / "shallow")


def fill_copies(folder: Path, copies: Mapping[str, Path | bytes]) -> None:
    """Put each of `copy_files` into the folder, from its file or from its content."""
    for name, source in copies.items():
        target = folder / name
        if isinstance(source, Path) and not source.exists():
            continue
        if not target.parent.resolve().is_relative_to(folder.resolve()):
            raise NeedsPerson(f"copy_files: {name} lies behind a link that leaves the repository.")
        remove(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(source, bytes):
            target.write_bytes(source)
        elif source.is_dir():
            shutil.copytree(source, target)
        else:
            shutil.copy(source, target)
