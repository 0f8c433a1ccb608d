"""This module compares and edits git trees. It reads only the folders that differ, and starts no process."""

import os
import re
import stat
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from nightcrew.system.git.objects import Objects

# These are the modes that git gives the entries of a tree.
LINK = "120000"
SUBMODULE = "160000"
FILE = "100644"
_EXECUTABLE = "100755"
_FOLDER = b"40000"
# Some tools write a folder's mode with a leading zero.
_FOLDER_MODES = (_FOLDER, b"040000")

_ROOT = b""
_CACHED_FOLDERS = 32
_CACHED_COMPARISONS = 4

_Item = tuple[bytes, bytes]
"""An item is the mode and the raw id of a file or a folder, as a tree stores them."""
_Folder = dict[bytes, _Item]
"""A folder holds items by name. The name of a folder in it ends in a slash, which is how git sorts it."""
_Difference = tuple[bytes, _Item | None, _Item | None]
"""A difference is a path, with its old item and its new one."""


class Entry(NamedTuple):
    """An entry is what a tree holds for a file, a link or a submodule."""

    mode: str
    id: str


class Change(NamedTuple):
    """A change is one path that differs between two trees. The entry is None on the side that lacks the path."""

    path: str
    old: Entry | None
    new: Entry | None


class Trees:
    """This class reads and writes a repository's trees. A tree is given by its id, and the empty one as None."""

    def __init__(self, objects: Objects) -> None:
        self._objects = objects
        # The cache shares what it returns, so copy a folder before changing it.
        self._read = lru_cache(_CACHED_FOLDERS)(self._parse)
        self.recent_changes = lru_cache(_CACHED_COMPARISONS)(self._all_changes)
        """This is `changes` with a memory, since each step of a task compares the same two trees."""

    def changes(self, old: str | None, new: str | None, prefix: bytes = b"") -> Iterator[Change]:
        """Yield the files that differ between two trees, in git's order, with `prefix` before each path."""
        stack = self._differences(prefix, old, new)
        while stack:
            path, old_item, new_item = stack.pop()
            if path.endswith(b"/"):
                stack += self._differences(path, _id_of(old_item), _id_of(new_item))
                continue
            change = Change(os.fsdecode(path), _entry_of(old_item), _entry_of(new_item))
            # Two stored modes may stand for the same one.
            if change.old != change.new:
                yield change

    def entries(self, tree: str, path: str) -> dict[str, Entry]:
        """Return the files at or under a path. The path "" stands for all of them."""
        folder = self.folder(tree, path)
        if folder:
            prefix = os.fsencode(f"{path}/") if path else _ROOT
            return {change.path: change.new for change in self.changes(None, folder, prefix) if change.new}
        parent, _, name = path.rpartition("/")
        siblings = self._read(self.folder(tree, parent))
        entry = _entry_of(siblings.get(os.fsencode(name)))
        return {path: entry} if entry else {}

    def names(self, tree: str, path: str) -> list[str]:
        """Return the names in the folder at a path. Those of folders end in a slash."""
        return [os.fsdecode(name) for name in self._read(self.folder(tree, path))]

    def folder(self, tree: str | None, path: str) -> str | None:
        """Return the id of the folder at a path, or None if there is none."""
        for name in os.fsencode(path).split(b"/"):
            if name:
                tree = _id_of(self._read(tree).get(name + b"/"))
        return tree

    def beside(self, tree: str, path: str) -> list[tuple[int, bytes, _Item]]:
        """Return what stands for all of a tree but one folder.

        That is the depth, name and item of all that lies beside the folder, or beside one of its parents.
        """
        names = path.split("/")
        siblings = []
        for depth, name_on_path in enumerate(names):
            parent = self.folder(tree, "/".join(names[:depth]))
            left_out = os.fsencode(name_on_path + "/")
            siblings += [(depth, name, item) for name, item in self._read(parent).items() if name != left_out]
        return siblings

    def edit(self, tree: str | None, files: Mapping[str, Entry | None]) -> str:
        """Write a tree that is `tree` with these files, and return its id. An entry of None deletes the file.

        A file takes the place of a folder of its name, and a folder that of a file.
        """
        # These are copies of the folders that the edits touch, by their path with a slash at its end.
        edited = {_ROOT: dict(self._read(tree))}
        deletions = [(path, entry) for path, entry in files.items() if entry is None]
        writes = [(path, entry) for path, entry in files.items() if entry is not None]
        for path, entry in deletions + writes:
            self._edit_file(edited, os.fsencode(path), entry)
        return self._write_edited(edited)

    def _all_changes(self, old: str, new: str) -> tuple[Change, ...]:
        return tuple(self.changes(old, new))

    def _edit_file(self, edited: dict[bytes, _Folder], path: bytes, entry: Entry | None) -> None:
        """Write or delete one file, adding each folder on the way to it to `edited`."""
        *parents, name = path.split(b"/")
        folder = edited[_ROOT]
        folder_path = _ROOT
        for parent in parents:
            folder_path += parent + b"/"
            if folder_path not in edited:
                edited[folder_path] = dict(self._read(_id_of(folder.get(parent + b"/"))))
            if entry:
                # A file of this name gives way to the folder.
                folder.pop(parent, None)
            folder = edited[folder_path]
        if entry:
            # A folder of this name gives way to the file.
            folder.pop(name + b"/", None)
            folder[name] = (entry.mode.encode(), bytes.fromhex(entry.id))
        else:
            folder.pop(name, None)

    def _write_edited(self, edited: dict[bytes, _Folder]) -> str:
        """Write the edited folders, each before its parent, which needs its id. Return the id of the root."""
        for path in sorted(edited.keys() - {_ROOT}, key=len, reverse=True):
            name = path.removesuffix(b"/").rpartition(b"/")[2]
            parent = edited[path.removesuffix(name + b"/")]
            parent.pop(name + b"/", None)
            # Git keeps no empty folder, and a file may have taken this one's place.
            if edited[path] and name not in parent:
                parent[name + b"/"] = (_FOLDER, bytes.fromhex(self._write(edited[path])))
        return self._write(edited[_ROOT])

    def _differences(self, prefix: bytes, old: str | None, new: str | None) -> list[_Difference]:
        """Return the items that differ between two folders, last first, so that a stack gives them in order."""
        old_items = self._read(old)
        new_items = self._read(new)
        names = {name for name, _ in old_items.items() ^ new_items.items()}
        return [(prefix + name, old_items.get(name), new_items.get(name)) for name in sorted(names, reverse=True)]

    def _parse(self, tree: str | None) -> _Folder:
        if not tree:
            return {}
        # Each item is its mode, a space, its name, a zero byte, and its id in raw bytes, of SHA-1 or SHA-256.
        id_bytes = len(tree) // 2
        item_pattern = rb"(?s)(\d+) ([^\0]+)\0(.{%d})" % id_bytes
        folder = {}
        for mode, name, raw_id in re.findall(item_pattern, self._objects.require(tree).content):
            key = name + b"/" if mode in _FOLDER_MODES else name
            folder[key] = (mode, raw_id)
        return folder

    def _write(self, folder: _Folder) -> str:
        items = [b"%s %s\0%s" % (mode, name.rstrip(b"/"), raw_id) for name, (mode, raw_id) in sorted(folder.items())]
        return self._objects.write("tree", b"".join(items))


def _id_of(item: _Item | None) -> str | None:
    if not item:
        return None
    _, raw_id = item
    return raw_id.hex()


def _entry_of(item: _Item | None) -> Entry | None:
    if not item:
        return None
    mode, raw_id = item
    is_regular_file = mode.startswith(b"100")
    if not is_regular_file:
        return Entry(mode.decode(), raw_id.hex())
    # Early versions of git stored all of a file's permissions, but only one of them counts.
    is_executable = int(mode, 8) & stat.S_IXUSR
    return Entry(_EXECUTABLE if is_executable else FILE, raw_id.hex())
