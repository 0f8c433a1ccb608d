"""This module has git merge two sets of changes, without touching anyone's work tree."""

import tempfile
from pathlib import Path
from typing import NamedTuple

from nightcrew.system.git.program import Git, GitError, nul_joined
from nightcrew.system.git.repository import Repository
from nightcrew.system.git.trees import SUBMODULE, Entry

_AUTHOR = "nightcrew <>"
_CONFLICTED = 1
# The result must not depend on the settings of whoever runs nightcrew.
_SETTINGS = (
    "merge.renames=true",
    "merge.renameLimit=7000",
    "merge.directoryRenames=conflict",
    "merge.conflictStyle=merge",
    "merge.renormalize=false",
)


class Merged(NamedTuple):
    """This is the outcome of a merge."""

    files: dict[str, Entry | None]
    """These edits, made on top of theirs, give the merged files."""
    conflicts: list[str]
    """The text files among these hold conflict markers. The others hold our version."""


class _Sides(NamedTuple):
    """These are the three commits of a merge."""

    base: str
    ours: str
    theirs: str


def merge(repository: Repository, base: str, ours: str, theirs: str) -> Merged:
    """Merge the changes from `base` to `ours` with those from `base` to `theirs`. An edit follows a renamed file."""
    sides = _with_own_history(repository, base, ours, theirs)
    git = repository.object_git.but(*_SETTINGS)
    tree, conflicts = _merge_tree(git, sides) or _merge_recursive(git, repository.git_dir, sides)
    files = repository.edits(sides.theirs, tree)
    for path in conflicts:
        _tidy_conflict(repository, sides, files, path)
    return Merged(files, list(dict.fromkeys(_real_path(path, sides) for path in conflicts)))


def _with_own_history(repository: Repository, base: str, ours: str, theirs: str) -> _Sides:
    """Copy the commits so that `base` is their only ancestor, whatever history a shallow clone has or lacks."""
    root = repository.commit_tree(repository.tree(base), None, "Base", _AUTHOR)
    return _Sides(
        base=root,
        ours=repository.commit_tree(repository.tree(ours), root, "Ours", _AUTHOR),
        theirs=repository.commit_tree(repository.tree(theirs), root, "Theirs", _AUTHOR),
    )


def _merge_tree(git: Git, sides: _Sides) -> tuple[str, list[str]] | None:
    """Return the merged tree and its conflicts, or None if git is older than 2.38 and cannot do that."""
    reply = git.attempt("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", sides.ours, sides.theirs)
    if reply.code not in (0, _CONFLICTED) or not reply.fields:
        return None
    tree, *conflicts = filter(None, reply.fields)
    if reply.code == _CONFLICTED and not conflicts:
        # A folder that was split in two is a conflict of no one file.
        conflicts = git("diff-tree", "-r", "-z", "--name-only", sides.theirs, tree).fields
    return tree, conflicts


def _merge_recursive(git: Git, git_dir: Path, sides: _Sides) -> tuple[str, list[str]]:
    """Merge as an older git can: in an index, with an empty work tree that receives only what the merge changes."""
    with tempfile.TemporaryDirectory(prefix="nightcrew-") as scratch:
        work_tree = Path(scratch, "tree")
        work_tree.mkdir()
        git = git.but(
            "core.sparseCheckout=false",
            "core.splitIndex=false",
            cwd=work_tree,
            GIT_DIR=str(git_dir),
            GIT_WORK_TREE=str(work_tree),
            GIT_INDEX_FILE=f"{scratch}/index",
        )
        git("read-tree", sides.ours)
        reply = git.attempt("merge-recursive", sides.base, "--", sides.ours, sides.theirs)
        if reply.code not in (0, _CONFLICTED):
            raise GitError("merge-recursive", reply.stderr)
        unmerged = [line.partition("\t")[2] for line in git("ls-files", "-z", "--unmerged").fields]
        # A file that a folder has pushed aside is in the work tree only.
        pushed_aside = git("ls-files", "-z", "--others").fields
        conflicts = list(dict.fromkeys(unmerged + pushed_aside))
        present = [path for path in conflicts if (work_tree / path).is_symlink() or (work_tree / path).is_file()]
        git("update-index", "--force-remove", "-z", "--stdin", stdin=nul_joined(conflicts))
        git("update-index", "--add", "--replace", "-z", "--stdin", stdin=nul_joined(present))
        for path in set(conflicts).difference(present):
            _keep_our_version(git, sides, path, work_tree)
        return git("write-tree").text, conflicts


def _keep_our_version(git: Git, sides: _Sides, path: str, work_tree: Path) -> None:
    """Put our file back where git left a conflict alone, since it took that file to be in the work tree already."""
    listed = git("ls-tree", "-z", sides.ours, "--", path)
    is_file = bool(listed.fields) and listed.fields[0].split()[1] != "tree"
    if is_file and not (work_tree / path).exists():
        git("update-index", "-z", "--index-info", stdin=listed.stdout)


def _tidy_conflict(repository: Repository, sides: _Sides, files: dict[str, Entry | None], path: str) -> None:
    """Take the ids of our made-up commits out of a conflicted file's name and markers."""
    entry = files.get(path)
    if entry is None or entry.mode == SUBMODULE:
        return
    if path.endswith(f"~{sides.theirs}"):
        del files[path]
    elif path.endswith(f"~{sides.ours}"):
        files[_real_path(path, sides)] = files.pop(path)
    else:
        content = repository.read([entry.id])[entry.id]
        content = content.replace(sides.ours.encode(), b"your change").replace(sides.theirs.encode(), b"the branch")
        files[path] = repository.write(content, entry.mode)


def _real_path(path: str, sides: _Sides) -> str:
    """Return a path without the `~COMMIT` by which git names a file whose place a folder has taken."""
    return path.removesuffix(f"~{sides.ours}").removesuffix(f"~{sides.theirs}")
