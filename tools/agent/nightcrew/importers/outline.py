"""This module reads a Markdown file as headings, list items and other lines.

It goes by lines and indentation. To a Markdown parser, an item that is indented too far is code, and is lost.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from nightcrew.model import reading

_FRONT_MATTER_OR_COMMENT = re.compile(r"\A\s*---\n\w+:.*?\n---\n|^[ \t]*<!--.*?(?:-->|\Z)", re.S | re.M)
_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})")
# Chinese headings often have no space after the hashes.
_HEADING = re.compile(r" {0,3}(?P<hashes>#{1,6})(?:\s+|(?=[^\x00-\x7f]))(?P<title>.*)")
_UNDERLINE = re.compile(r"=+|-{2,}")
_BULLET = re.compile(r"(?:[-*+•]|\d{1,9}[.)])(?:\s+|(?=\[))")
# A box is a sign in brackets that starts no link, or else a symbol. Kiro puts a star after an optional one.
_BOX = re.compile(
    r"\[\s*(?P<sign>[^\]\s]?)\ufe0f?\s*\](?P<star>\\?\*(?!\*|\S))?(?![(\[])\s*"
    r"|(?P<symbol>[☐☑☒✅✔✓⬜])\ufe0f?\s*"
)
# Without a bullet, only these start a box. A tick at the start of a line is mostly decoration.
_BARE_BOX_STARTS = "[☐☑☒"
_TICKS = "xX✓✔✅☑☒хХ√"
_OTHER_MARKS = "☐⬜-~/>?!."


@dataclass(frozen=True)
class Line:
    """This is one line of the file, without its bullet, hashes or checkbox."""

    kind: Literal["heading", "item", "text", "code"]
    text: str
    depth: int
    """The depth is a heading's level, or else the indentation."""
    mark: str | None = None
    """The mark is what the checkbox holds: "x", "", or another sign. It is None without a checkbox."""
    optional: bool = False

    @property
    def is_checkbox(self) -> bool:
        """This is true of a list item that has a checkbox."""
        return self.kind == "item" and self.mark is not None


def outline(name: str, text: str) -> list[Line]:
    """Return the lines of a file, without its front matter, comments, rules and blank lines outside code."""
    text = _FRONT_MATTER_OR_COMMENT.sub("", text)
    text = text.replace("\u00a0", " ").replace("\u3000", "  ").expandtabs(4)
    lines = list(_lines(text))
    _check_depth(name, lines)
    return lines


def _check_depth(name: str, lines: list[Line]) -> None:
    """Refuse a list that is nested too deep."""
    indents: list[int] = []
    for line in lines:
        if line.kind != "item":
            continue
        while indents and indents[-1] >= line.depth:
            indents.pop()
        indents.append(line.depth)
        if len(indents) > reading.MAX_DEPTH:
            raise reading.too_deep(name)


def _lines(text: str) -> Iterator[Line]:
    open_fence = ""
    for raw, following in pairwise([*text.split("\n"), ""]):
        content = raw.strip()
        indent = len(raw) - len(raw.lstrip())
        fence = _FENCE.match(raw)
        heading = _HEADING.match(raw)
        if open_fence:
            if content.startswith(open_fence) and not content.strip(open_fence[0]):
                open_fence = ""
            yield Line("code", raw.rstrip(), indent)
        elif fence:
            open_fence = fence[1]
            yield Line("code", raw.rstrip(), indent)
        elif heading:
            yield _with_box("heading", heading["title"].rstrip(" #"), len(heading["hashes"]))
        elif content.strip("-=*_ "):
            yield _item_or_text(content, indent, following.strip())


def _item_or_text(content: str, indent: int, following: str) -> Line:
    """Read a line as a list item or as text. Text that the following line underlines is a heading."""
    bullet = _BULLET.match(content)
    if bullet:
        return _with_box("item", content[bullet.end() :], indent)
    item = _with_box("item", content, indent)
    if item.is_checkbox:
        return item if content[0] in _BARE_BOX_STARTS else Line("text", content, indent)
    if not indent and _UNDERLINE.fullmatch(following):
        return Line("heading", content, 1 if "=" in following else 2)
    return Line("text", content, indent)


def _with_box(kind: Literal["heading", "item"], text: str, depth: int) -> Line:
    """Return a line for the text, with the checkbox that it starts with, if any, taken off as its mark."""
    box = _BOX.match(text)
    if not box:
        return Line(kind, text, depth)
    sign = box["sign"] or box["symbol"] or ""
    if sign and sign not in _TICKS + _OTHER_MARKS:
        return Line(kind, text, depth)
    mark = "x" if sign and sign in _TICKS else sign.strip("☐⬜")
    return Line(kind, text[box.end() :], depth, mark, optional=bool(box["star"]))
