"""This module finds the doctests in a Rust file, and grafts one version's doctests onto another version's code.

It goes by lines, as rustfmt lays them out.
"""

import re
from collections import Counter
from typing import NamedTuple

from nightcrew.judge.doctests.text import rust_examples

_ITEM = re.compile(
    r'\s*(?:pub(?:\([^)]*\))?\s+)?(?:(?:const|async|unsafe|default|extern(?: "\w+")?)\s+)*'
    r"(?P<kind>fn|struct|enum|union|trait|type|const|static|mod|macro_rules!)\s+(?P<name>\w+)"
    r"|\s*(?:unsafe\s+)?impl(?:<.*?>)?\s(?:.* for )?\s*(?P<type>\w+)"
)
_OUTER_COMMENT = "///"
_INNER_COMMENT = "//!"


class _Item(NamedTuple):
    """An item is a function, a type or a module, with the lines of its documentation."""

    names: tuple[str, ...]
    """These are the names of the items around it, and its own. The file itself has none."""
    comment: range
    """Where there is no comment, this is the place for one."""
    examples: list[str]
    parent_line: str
    """This line opens the item around it."""


_Key = tuple[tuple[str, ...], int]
"""Several items may have the same names, so they are numbered."""


def doctests(content: bytes) -> dict[tuple[str, ...], list[str]]:
    """Return the examples of the file, and of each item that has some."""
    examples: dict[tuple[str, ...], list[str]] = {}
    for item in _items(_lines(content)).values():
        if item.examples:
            examples.setdefault(item.names, []).extend(item.examples)
    return examples


def doctest_lines(content: bytes) -> set[int]:
    """Return the numbers, from 1, of the lines of each comment that holds examples."""
    return {index + 1 for item in _items(_lines(content)).values() if item.examples for index in item.comment}


def graft_doctests(code: bytes, tests: bytes, *, adds_stand_ins: bool) -> bytes:
    """Return `code` with the comments of `tests` wherever the examples differ.

    With `adds_stand_ins`, the doctests of items that `code` lacks are brought along too.
    """
    lines = _lines(code)
    test_lines = _lines(tests)
    present = _items(lines)
    replacements = []
    missing = []
    for key, wanted in _items(test_lines).items():
        comment = [test_lines[index] for index in wanted.comment]
        if key in present and present[key].examples != wanted.examples:
            replacements.append((present[key].comment, comment))
        elif key not in present and adds_stand_ins and wanted.examples:
            missing += _stand_in(wanted, comment, has_parent=(wanted.names[:-1], 1) in present)
    # From the end, so that the earlier places stay true.
    for place, comment in sorted(replacements, key=lambda pair: (pair[0].start, len(pair[0])), reverse=True):
        lines[place.start : place.stop] = comment
    return "\n".join(lines + missing).encode(errors="surrogateescape")


def _stand_in(item: _Item, comment: list[str], *, has_parent: bool) -> list[str]:
    """Return an item with these names and this comment. It exists only while rustdoc collects the doctests."""
    *parents, name = item.names
    if parents and has_parent:
        is_method = item.parent_line.startswith("impl") and item.parent_line.endswith("{")
        return ["#[cfg(doctest)]", item.parent_line, *comment, f"fn {name}() {{}}", "}", ""] if is_method else []
    openings = [f"mod {parent} {{" for parent in parents]
    return ["#[cfg(doctest)]", *openings, *comment, f"fn {name}() {{}}", "}" * len(parents), ""]


def _lines(content: bytes) -> list[str]:
    return content.decode(errors="surrogateescape").split("\n")


def _items(lines: list[str]) -> dict[_Key, _Item]:
    """Return the file's items. The comment of what is no item, such as a field, goes to nothing."""
    inner = [index for index, line in enumerate(lines) if line.startswith(_INNER_COMMENT)]
    own_comment = range(inner[0], inner[-1] + 1) if inner else range(0)
    items: dict[_Key, _Item] = {((), 1): _Item((), own_comment, _examples(lines, own_comment), "")}
    times_seen = Counter[tuple[str, ...]]()
    # Each of the items around a line has its indentation, its name and its first line here.
    around: list[tuple[int, str, str]] = []
    comment = range(0)
    in_attribute = False
    for index, line in enumerate(lines):
        text = line.strip()
        if text.startswith(_OUTER_COMMENT):
            comment = range(comment.start if comment else index, index + 1)
        if text.startswith("#[") or in_attribute:
            in_attribute = "]" not in text
            continue
        if not text or text.startswith("//"):
            continue
        found = _ITEM.match(line)
        if found:
            indentation = len(line) - len(line.lstrip())
            around = [outer for outer in around if outer[0] < indentation]
            name = found["name"] or found["type"]
            names = (*(outer[1] for outer in around), name)
            times_seen[names] += 1
            place = comment or range(index, index)
            parent_line = around[-1][2] if around else ""
            items[names, times_seen[names]] = _Item(names, place, _examples(lines, place), parent_line)
            around.append((indentation, name, text))
        comment = range(0)
    return items


def _examples(lines: list[str], comment: range) -> list[str]:
    return rust_examples([lines[index].strip()[len(_OUTER_COMMENT) :] for index in comment])
