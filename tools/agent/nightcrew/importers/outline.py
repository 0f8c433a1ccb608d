"""A Markdown file as headings, list items and other lines.

It goes by lines and indentation. To a Markdown parser, an item that is indented too far is code, and is lost.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from nightcrew.model import reading

_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})")
_HEADING = re.compile(r" {0,3}(#{1,6})(?:\s+|(?=[^\x00-\x7f]))(.*)")
_BULLET = re.compile(r"(?:[-*+•]|\d{1,9}[.)])(?:\s+|(?=\[))")
_BOX = re.compile(r"\[\s*([^\]\s]?)\ufe0f?\s*\](\\?\*(?!\*|\S))?(?![(\[])\s*|([☐☑☒✅✔✓⬜])\ufe0f?\s*")
_TICKS = "xX✓✔✅☑☒хХ√"
_OTHER_MARKS = "☐⬜-~/>?!."


@dataclass(frozen=True)
class Line:
    kind: Literal["heading", "item", "text", "code"]
    text: str
    depth: int
    """A heading's level, or else the indentation."""
    mark: str | None = None
    """What is in its checkbox: "x", "", or another sign. None without one."""
    optional: bool = False


def outline(name: str, text: str) -> list[Line]:
    text = re.sub(r"\A\s*---\n\w+:.*?\n---\n|^[ \t]*<!--.*?(?:-->|\Z)", "", text, flags=re.S | re.M)
    lines, indents = list(_lines(text.replace("\u00a0", " ").replace("\u3000", "  ").expandtabs(4))), list[int]()
    for line in (each for each in lines if each.kind == "item"):
        while indents and indents[-1] >= line.depth:
            indents.pop()
        indents.append(line.depth)
        if len(indents) > reading.MAX_DEPTH:
            raise reading.too_deep(name)
    return lines


def _lines(text: str) -> Iterator[Line]:
    fence, raw_lines = "", text.split("\n")
    for raw, following in zip(raw_lines, [*raw_lines[1:], ""], strict=True):
        content, opening = raw.strip(), _FENCE.match(raw)
        indent, bullet = len(raw) - len(raw.lstrip()), _BULLET.match(content)
        if fence or opening:
            closes = bool(fence) and content.startswith(fence) and not content.strip(fence[0])
            fence = "" if closes else fence or (opening[1] if opening else "")
            yield Line("code", raw.rstrip(), indent)
        elif heading := _HEADING.match(raw):
            yield _boxed("heading", heading[2].rstrip(" #"), len(heading[1]))
        elif not content.strip("-=*_ "):
            continue
        elif (item := _boxed("item", content[bullet.end() if bullet else 0 :], indent)).mark is not None or bullet:
            yield item if bullet or content[0] in "[☐☑☒" else Line("text", content, indent)
        elif not indent and re.fullmatch(r"=+|-{2,}", following.strip()):
            yield Line("heading", content, 1 if "=" in following else 2)
        else:
            yield Line("text", content, indent)


def _boxed(kind: Literal["heading", "item"], text: str, depth: int) -> Line:
    box = _BOX.match(text)
    if not box or (sign := box[1] or box[3] or "") not in _TICKS + _OTHER_MARKS:
        return Line(kind, text, depth)
    mark = "x" if sign and sign in _TICKS else sign.strip("☐⬜")
    return Line(kind, text[box.end() :], depth, mark, bool(box[2]))
