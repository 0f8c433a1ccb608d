"""What a private checkout has beside the commit's files: a `.git` for whatever runs inside, and `copy_files`."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from nightcrew.errors import NeedsPerson
from nightcrew.system.files import remove
from nightcrew.system.git.repository import Repository

# Never part of a change, even where a project forgot to ignore them.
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


def make_git_dir(git_dir: Path, repository: Repository, objects: Path, head: str) -> None:
    for name, text in {
        "HEAD": "ref: refs/heads/work\n",
        "config": _CONFIG + (_SHA256 if len(head) == 64 else ""),
        "objects/info/alternates": f"{objects}\n",
        "info/exclude": NEVER_COMMITTED,
    }.items():
        (git_dir / name).parent.mkdir(parents=True, exist_ok=True)
        (git_dir / name).write_bytes(os.fsencode(text))
    (git_dir / "refs/heads").mkdir(parents=True)
    if repository.is_shallow:
        shutil.copyfile(repository.common_dir / "shallow", git_dir / "shallow")


def point(git_dir: Path, head: str, index: Path) -> None:
    # ext4 flushes a file that is overwritten, and not a new one.
    for name in ("refs/heads/work", "index"):
        (git_dir / name).unlink(missing_ok=True)
    (git_dir / "refs/heads/work").write_text(f"{head}\n")
    shutil.copy2(index, git_dir / "index")


def fill_copies(folder: Path, copies: Mapping[str, Path | bytes]) -> None:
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
