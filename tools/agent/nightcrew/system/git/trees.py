"""Comparing and editing git trees. Only the folders that differ are read, and no process starts."""

import os
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from nightcrew.system.git.objects import Objects

LINK, SUBMODULE, FILE, _PROGRAM = "120000", "160000", "100644", "100755"
_FOLDER_MODES = (b"40000", b"040000")

_Item = tuple[bytes, bytes]
"""A mode and a raw id."""
_Folder = dict[bytes, _Item]
"""A folder's name ends in a slash, which is how git sorts it."""


class Entry(NamedTuple):
    mode: str
    id: str


class Change(NamedTuple):
    path: str
    old: Entry | None
    new: Entry | None


class Trees:
    """A tree is given by its id, and the empty one as None."""

    def __init__(self, objects: Objects) -> None:
        self._objects = objects
        self._read = lru_cache(32)(self._parse)

    def changes(self, old: str | None, new: str | None, prefix: bytes = b"") -> Iterator[Change]:
        """In git's order."""
        todo = self._differences(prefix, old, new)
        while todo:
            path, before, after = todo.pop()
            if path.endswith(b"/"):
                todo += self._differences(path, _id(before), _id(after))
            elif (change := Change(os.fsdecode(path), _entry(before), _entry(after))).old != change.new:
                yield change

    def entries(self, tree: str, path: str) -> dict[str, Entry]:
        """The files at or under a path. "" is all of them."""
        if folder := self.folder(tree, path):
            found = self.changes(None, folder, os.fsencode(path and f"{path}/"))
            return {change.path: change.new for change in found if change.new}
        parent, _, name = path.rpartition("/")
        entry = _entry(self._read(self.folder(tree, parent)).get(os.fsencode(name)))
        return {path: entry} if entry else {}

    def folder(self, tree: str | None, path: str) -> str | None:
        for name in filter(None, os.fsencode(path).split(b"/")):
            tree = _id(self._read(tree).get(name + b"/"))
        return tree

    def beside(self, tree: str, path: str) -> list[tuple[int, bytes, _Item]]:
        """What stands for all of the tree but one folder."""
        names = path.split("/")
        levels = (self._read(self.folder(tree, "/".join(names[:depth]))) for depth in range(len(names)))
        return [
            (depth, name, item)
            for depth, level in enumerate(levels)
            for name, item in level.items()
            if name != os.fsencode(names[depth] + "/")
        ]

    def edit(self, tree: str | None, files: Mapping[str, Entry | None]) -> str:
        """None deletes. A file takes the place of a folder, and a folder that of a file."""
        folders = {b"": dict(self._read(tree))}
        for path, entry in sorted(files.items(), key=lambda each: each[1] is not None):
            *parents, name = os.fsencode(path).split(b"/")
            items, prefix = folders[b""], b""
            for parent in parents:
                if (prefix := prefix + parent + b"/") not in folders:
                    folders[prefix] = dict(self._read(_id(items.get(parent + b"/"))))
                if entry:
                    items.pop(parent, None)
                items = folders[prefix]
            items.pop(name + b"/" if entry else name, None)
            if entry:
                items[name] = entry.mode.encode(), bytes.fromhex(entry.id)
        for prefix in sorted(folders.keys() - {b""}, key=len, reverse=True):
            name = prefix[:-1].rpartition(b"/")[2]
            above = folders[prefix.removesuffix(name + b"/")]
            above.pop(name + b"/", None)
            if folders[prefix] and name not in above:
                above[name + b"/"] = _FOLDER_MODES[0], bytes.fromhex(self._write(folders[prefix]))
        return self._write(folders[b""])

    def _differences(
        self, prefix: bytes, old: str | None, new: str | None
    ) -> list[tuple[bytes, _Item | None, _Item | None]]:
        before, after = self._read(old), self._read(new)
        names = sorted({name for name, _ in before.items() ^ after.items()}, reverse=True)
        return [(prefix + name, before.get(name), after.get(name)) for name in names]

    def _parse(self, tree: str | None) -> _Folder:
        if not tree:
            return {}
        found = re.findall(rb"(?s)(\d+) ([^\0]+)\0(.{%d})" % (len(tree) // 2), self._objects.require(tree).content)
        return {name + b"/" if mode in _FOLDER_MODES else name: (mode, raw) for mode, name, raw in found}

    def _write(self, folder: _Folder) -> str:
        lines = [b"%s %s\0%s" % (mode, name.rstrip(b"/"), raw) for name, (mode, raw) in sorted(folder.items())]
        return self._objects.write("tree", b"".join(lines))


def _id(item: _Item | None) -> str | None:
    return item[1].hex() if item else None


def _entry(item: _Item | None) -> Entry | None:
    if not item:
        return None
    # Early versions of git stored all of a file's permissions.
    mode = (_PROGRAM if int(item[0], 8) & 0o100 else FILE) if item[0].startswith(b"100") else item[0].decode()
    return Entry(mode, item[1].hex())
