"""The items of a Markdown backlog."""

import re

from markdown_it import MarkdownIt

from nightcrew.model.backlog import Item

_BOX = re.compile(r"\[\s*([xX✓✔✅хХ~/-]?)\s*\]\*?(?![(\[])\s*|([☐☑☒✅✔✓])\ufe0f?\s*")
_STRUCK = re.compile(r"~~.+~~")
_LEGEND = re.compile(r"legend|status key|状态说明|图例|обозначения|легенда", re.I)
_DONE = re.compile(r"\W*(done|completed?|finished|shipped|已完成|完成|готово|сделано|выполнено)\W*", re.I)
# People type `-[ ]`, and boxes with no bullet at all, which Markdown does not count as lists.
_BARE_BOX = re.compile(r"(?m)^([ \t]*)[-*+•]?(?=\[[ xX]?\] |[☐☑☒])")


def read_items(text: str) -> list[Item]:
    """Every checkbox, and every top-level bullet. A plain bullet under an item is a detail of that item."""
    tokens = MarkdownIt().parse(_BARE_BOX.sub(r"\1- ", text.replace("\u00a0", " ")))
    items: list[Item] = []
    heading = ""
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
    text = " ".join(content.split())
    box = _BOX.match(text)
    if box:
        text = text[box.end() :]
    if not text or (above and not box):
        return None
    # [/] and [~] mean "under way", [-] mostly "cancelled".
    marked = box is not None and (box[1] or box[2] or "") not in ("", "☐", "/", "~")
    marked = marked or (box is None and bool(_DONE.fullmatch(heading)))
    ticked = marked or bool(_STRUCK.fullmatch(text)) or any(parent.ticked for parent in above)
    return Item(text.strip("~"), " > ".join(filter(None, [heading, *(parent.text for parent in above)])), ticked)
