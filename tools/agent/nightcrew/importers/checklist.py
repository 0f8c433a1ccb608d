"""This module reads the items of a Markdown backlog."""

import re

from markdown_it import MarkdownIt

from nightcrew.model.backlog import Item

# A box is a mark in brackets that starts no link, or else a symbol.
_BOX = re.compile(r"\[\s*(?P<mark>[xX✓✔✅хХ~/-]?)\s*\]\*?(?![(\[])\s*|(?P<symbol>[☐☑☒✅✔✓])\ufe0f?\s*")
# [/] and [~] mean "under way". [-] mostly means "cancelled", and so counts as ticked.
_OPEN_MARKS = ("", "☐", "/", "~")
_STRUCK = re.compile(r"~~.+~~")
_LEGEND = re.compile(r"legend|status key|状态说明|图例|обозначения|легенда", re.I)
_DONE = re.compile(r"\W*(done|completed?|finished|shipped|已完成|完成|готово|сделано|выполнено)\W*", re.I)
# People type `-[ ]`, and boxes with no bullet at all, which Markdown does not count as lists.
_BARE_BOX = re.compile(r"(?m)^([ \t]*)[-*+•]?(?=\[[ xX]?\] |[☐☑☒])")


def read_items(text: str) -> list[Item]:
    """Return an item for every checkbox and every top-level bullet. A plain bullet under an item is only a detail."""
    tokens = MarkdownIt().parse(_BARE_BOX.sub(r"\1- ", text.replace("\u00a0", " ")))
    items: list[Item] = []
    heading = ""
    # These list items are open around the current token. A detail stands as None.
    parents: list[Item | None] = []
    for index, token in enumerate(tokens):
        if token.type == "heading_open" and not parents:
            heading = tokens[index + 1].content
        elif token.type == "list_item_close":
            parents.pop()
        elif token.type == "list_item_open":
            has_text = tokens[index + 1].type == "paragraph_open"
            above = [parent for parent in parents if parent]
            item = _item(tokens[index + 2].content, heading, above) if has_text else None
            parents.append(item)
            if item and not _LEGEND.fullmatch(heading.strip(" :：")):
                items.append(item)
    return items


def _item(content: str, heading: str, above: list[Item]) -> Item | None:
    """Read a bullet's text as an item, or return None if it is empty or a detail of an item above it."""
    text = " ".join(content.split())
    box = _BOX.match(text)
    if box:
        text = text[box.end() :]
    if not text or (above and not box):
        return None
    marked = _is_ticked(box) if box else bool(_DONE.fullmatch(heading))
    ticked = marked or bool(_STRUCK.fullmatch(text)) or any(parent.ticked for parent in above)
    titles = [heading, *(parent.text for parent in above)]
    section = " > ".join(title for title in titles if title)
    return Item(text.strip("~"), section, ticked)


def _is_ticked(box: re.Match[str]) -> bool:
    mark = box["mark"] or box["symbol"] or ""
    return mark not in _OPEN_MARKS
