"""A task's specification: which parts it has, in English or Chinese, and how far its steps are ticked."""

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
_META = {"priority": "priority|优先级", "owner": "owner|assignee|负责人"}
_HEADING = re.compile(r" {0,3}(#{1,6})\s*(?:\d+[.、)]\s*)?(.*)")
_BOX = re.compile(r"\s*(?:[-*+]|\d+[.)])\s*\[\s*([xX✓✔]?)\s*\]")
# What a template leaves in place of an answer: ours has comments, and long-run-agent's has examples in brackets.
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.S)
_PLACEHOLDER = re.compile(r"（(?:如：|必填|可选)[^）\n]{0,200}）|(?:步骤|标准) \d+：|TC-\d+|\b(?:TODO|TBD)\b")


@dataclass(frozen=True)
class Spec:
    parts: dict[str, list[str]]
    """The lines of each part that is there, without placeholders."""

    @classmethod
    def read(cls, text: str) -> "Spec":
        parts: dict[str, list[str]] = {}
        lines: list[str] = []
        depth, fenced = 7, False
        for line in _PLACEHOLDER.sub("", _COMMENT.sub("", text.lstrip("\ufeff"))).splitlines():
            fenced ^= line.lstrip().startswith(("```", "~~~"))
            heading = None if fenced else _HEADING.match(line)
            if heading and (part := _PARTS.get(folded(re.split("[(（]", heading[2])[0].strip(" #*:：")))):
                lines, depth = parts.setdefault(part, []), len(heading[1])
            elif heading and len(heading[1]) <= depth:
                lines = []
            elif not heading:
                lines.append(line)
        return cls(parts)

    @property
    def percent(self) -> int:
        boxes = [box[1] for line in self.parts.get("steps", ()) if (box := _BOX.match(line)) and _says_anything(line)]
        return 100 * sum(map(bool, boxes)) // len(boxes) if boxes else 0

    def answers(self, part: str) -> list[str]:
        """A table's head is no answer."""
        lines = self.parts.get(part, [])
        heads = {n - 1 for n, line in enumerate(lines) if re.fullmatch(r"\s*\|[-|: ]+", line) and "-" in line}
        return [line for number, line in enumerate(lines) if number not in heads and _says_anything(line)]

    def missing(self) -> list[str]:
        """Each part that is not there, or not filled in."""
        found = []
        for part in _HEADINGS:
            if part not in self.parts:
                found.append(f"{part}: the section is missing")
            elif part == "meta":
                found += [f"meta: {name} is not filled in" for name, words in _META.items() if not self._has(words)]
            elif not self.answers(part):
                found.append(f"{part}: it is not filled in")
        return found

    def _has(self, words: str) -> bool:
        return any(re.search(rf"(?i)(?:{words})[*_ ]*[:：|][^\w\n]*[^\W_]", line) for line in self.parts["meta"])


def _says_anything(line: str) -> bool:
    return bool(re.search(r"[^\W_]", _BOX.sub("", line, 1)))
