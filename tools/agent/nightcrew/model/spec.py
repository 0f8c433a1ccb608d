"""This module reads a task's spec: which parts it has, in English or Chinese, and how far its steps are ticked."""

import re
from dataclasses import dataclass

from nightcrew.model.text import folded

_HEADINGS = {
    "meta": ("meta", "metadata", "meta information", "meta info", "元信息", "基本信息"),
    "description": ("description", "feature description", "功能描述", "描述"),
    "design": ("design", "功能设计方案", "设计方案"),
    "steps": ("steps", "development steps", "开发步骤", "步骤"),
    "test cases": ("test cases", "tests", "测试用例"),
    "acceptance criteria": ("acceptance criteria", "acceptance", "验收标准"),
    "change log": ("change log", "changelog", "变更记录"),
}
_PARTS = {heading: part for part, headings in _HEADINGS.items() for heading in headings}
# The meta part must give these two, each by one of its names.
_META = {"priority": "priority|优先级", "owner": "owner|assignee|负责人"}
_HEADING = re.compile(r" {0,3}(?P<hashes>#{1,6})\s*(?:\d+[.、)]\s*)?(?P<title>.*)")
_DEEPEST_HEADING = 6
_BOX = re.compile(r"\s*(?:[-*+]|\d+[.)])\s*\[\s*(?P<tick>[xX✓✔]?)\s*\]")
# What a template leaves in place of an answer: ours has comments, and long-run-agent's has examples in brackets.
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.S)
_PLACEHOLDER = re.compile(r"（(?:如：|必填|可选)[^）\n]{0,200}）|(?:步骤|标准) \d+：|TC-\d+|\b(?:TODO|TBD)\b")


@dataclass(frozen=True)
class Spec:
    """A spec is a Markdown file that describes one task in fixed parts."""

    parts: dict[str, list[str]]
    """These are the lines of each part that is there, without placeholders."""

    @classmethod
    def read(cls, text: str) -> "Spec":
        """Split a spec into its parts. A part runs up to the next part, or to a heading that is not below its own."""
        text = _COMMENT.sub("", text.lstrip("\ufeff"))
        text = _PLACEHOLDER.sub("", text)
        parts: dict[str, list[str]] = {}
        part: str | None = None
        part_depth = _DEEPEST_HEADING
        in_code_block = False
        for line in text.splitlines():
            if line.lstrip().startswith(("```", "~~~")):
                in_code_block = not in_code_block
            heading = None if in_code_block else _HEADING.match(line)
            if heading:
                depth = len(heading["hashes"])
                named = _part_named(heading["title"])
                if named:
                    part = named
                    part_depth = depth
                    parts.setdefault(part, [])
                elif depth <= part_depth:
                    part = None
            elif part:
                parts[part].append(line)
        return cls(parts)

    @property
    def percent(self) -> int:
        """This percentage of the steps is ticked. A checkbox with no text is no step."""
        boxes = (_BOX.match(line) for line in self.parts.get("steps", []) if _says_anything(line))
        steps = [box for box in boxes if box]
        ticked = [box for box in steps if box["tick"]]
        return 100 * len(ticked) // len(steps) if steps else 0

    def answers(self, part: str) -> list[str]:
        """Return the lines of a part that say something. A table's head does not count."""
        lines = self.parts.get(part, [])
        table_heads = {index - 1 for index, line in enumerate(lines) if _is_table_rule(line)}
        return [line for index, line in enumerate(lines) if index not in table_heads and _says_anything(line)]

    def missing(self) -> list[str]:
        """Return a complaint for each part that is not there, or not filled in."""
        found = []
        for part in _HEADINGS:
            if part not in self.parts:
                found.append(f"{part}: the section is missing")
            elif part == "meta":
                found += [f"meta: {name} is not filled in" for name in _META if not self._has_meta(name)]
            elif not self.answers(part):
                found.append(f"{part}: it is not filled in")
        return found

    def _has_meta(self, name: str) -> bool:
        """Say whether the meta part gives a value for this name, after a colon or in a table's next cell."""
        pattern = rf"(?i)(?:{_META[name]})[*_ ]*[:：|][^\w\n]*[^\W_]"
        return any(re.search(pattern, line) for line in self.parts["meta"])


def _part_named(title: str) -> str | None:
    """Return the part that a heading opens, if any. A remark in brackets is ignored."""
    name = re.split("[(（]", title)[0].strip(" #*:：")
    return _PARTS.get(folded(name))


def _is_table_rule(line: str) -> bool:
    """Say whether this is the line under a table's head."""
    return "-" in line and bool(re.fullmatch(r"\s*\|[-|: ]+", line))


def _says_anything(line: str) -> bool:
    """Say whether a line has a letter or a digit, apart from its checkbox."""
    return bool(re.search(r"[^\W_]", _BOX.sub("", line, count=1)))
