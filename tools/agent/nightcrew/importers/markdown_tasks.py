"""Tasks in Markdown: spec-kit's, Kiro's, plain checklists, and headings with a status line."""

import re
from collections.abc import Iterator
from itertools import takewhile

from nightcrew.importers.entries import status_in
from nightcrew.importers.outline import Line, outline
from nightcrew.importers.source import Draft, Source
from nightcrew.model.reading import BadFile
from nightcrew.model.task import Priority, Status
from nightcrew.model.text import one_line

_SPEC_KIT = re.compile(r"\**\[?(T\d{3,4}[a-z]?)\b\]?\**:?\s*", re.I)
_KIRO = re.compile(r"\**(\d+(?:\.\d+)+\.?|\d+\.)\**\s+")
_LEGEND = re.compile(
    r"\W*((status |checkbox |task )?(legend|key)|status(es)?|状态说明|图例|标记说明|обозначения|легенда)\W*", re.I
)
_FIELD = re.compile(r"[*_]*(status|状态|priority|优先级|depends on|dependencies|依赖)[*_]*\s*[:：][*_]*\s*(.*)", re.I)
_CRITERION = re.compile(
    r"[*_]*(?:验收(?:标准)?|acceptance(?: criteria)?|AC|done when)[*_]*\s*(?:[:：][*_]*\s*|$)", re.I
)
_NEEDS = re.compile(
    r"(?:depends? on|blocked by|requires|\(after):? ((?:T\d{3,4}[a-z]?(?:[\s,&/+–-]|and|through|to)*)+)", re.I
)
_PRIORITIES = (
    (Priority.P0, r"\bP0\b|\bcritical\b(?! path)|\burgent\b|紧急"),
    (Priority.P1, r"\bP1\b|\bhigh\b(?![- ](?!prio)\w)|高优先|优先级\W*高|^高$"),
    (Priority.P2, r"\bP2\b|\bmedium\b(?![- ](?!prio)\w)|中优先|优先级\W*中"),
    (Priority.P3, r"\bP[3-9]\b|\blow\b(?![- ](?!prio)\w)|低优先|优先级\W*低|^低$|nice.to.have"),
)


def read(name: str, text: str) -> Source:
    lines = outline(name, text)
    boxes = [line for line in lines if line.kind == "item" and line.mark is not None]
    if 2 * sum(bool(_SPEC_KIT.match(line.text)) for line in boxes) > len(boxes):
        source = Source("spec-kit")
    elif 2 * sum(bool(_KIRO.match(line.text)) for line in boxes) > len(boxes):
        source = Source("Kiro")
    else:
        source = Source("Markdown")
    if source.format == "Markdown" and (drafts := list(_by_headings(lines))):
        source.drafts = drafts
        return source
    _Checklist(source).read(lines)
    if not source.drafts:
        raise BadFile(name, "it has no checkboxes, and no headings with a status. Write each task as `- [ ] Title`.")
    if source.format == "Kiro":
        _name_parts(source)
    if re.search(r'"waves"\s*:', text):
        source.notes.append("The order in `waves` was left out. The file's own order is kept.")
    return source


class _Checklist:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._headings: list[Line] = []
        self._open: list[tuple[int, Draft]] = []
        """The tasks above the current line, with their indentation."""
        self._criteria_below: int | None = None
        self._in_legend = False
        self._marks = {"x": Status.COMPLETED, "/": Status.IN_PROGRESS, "~": Status.IN_PROGRESS}
        self._marks["-"] = Status.SKIPPED if source.format == "Markdown" else Status.IN_PROGRESS

    def read(self, lines: list[Line]) -> None:
        for line in lines:
            if line.kind == "heading":
                self._headings = [*(each for each in self._headings if each.depth < line.depth), line]
                self._open, self._in_legend = [], bool(_LEGEND.fullmatch(line.text))
                continue
            while self._open and self._open[-1][0] >= line.depth and line.text:
                self._open.pop()
            if self._criteria_below is not None and line.depth <= self._criteria_below:
                self._criteria_below = None
            if line.mark is not None and self._criteria_below is None:
                self._box(line)
            elif self._open:
                self._detail(self._open[-1][1], line)
            elif line.kind == "text":
                self._in_legend |= bool(_LEGEND.fullmatch(line.text))

    def _box(self, line: Line) -> None:
        meaning = _status_word(line.text)
        # In a legend each box says what its own mark means.
        if meaning and (self._in_legend or not self._source.drafts) and (line.mark or meaning == Status.PENDING):
            self._marks[line.mark or ""] = meaning
        elif line.text.strip():
            draft = self._draft(line)
            self._source.drafts.append(draft)
            self._open.append((line.depth, draft))

    def _draft(self, line: Line) -> Draft:
        pattern = {"spec-kit": _SPEC_KIT, "Kiro": _KIRO}.get(self._source.format)
        numbered = pattern.match(line.text) if pattern else None
        text = line.text[numbered.end() :] if numbered else line.text
        draft = Draft(
            "", numbered[1].rstrip(".").upper() if numbered else "", self._marks.get(line.mark or "", Status.PENDING)
        )
        if self._source.format == "spec-kit":
            text = _spec_kit_tags(draft, text)
        if re.fullmatch(r"~~.+~~", text) and draft.status == Status.PENDING:
            draft.status = Status.SKIPPED
        draft.title = _title(text) or draft.id
        tagged = re.search(r"[\[(]P\d[\])]|^\**P\d\b", text)
        places = (tagged[0] if tagged else "", *(each.text for each in reversed(self._headings)))
        above = self._open[-1][1] if self._open else None
        inherited = above.priority if above and not tagged else None
        draft.priority = inherited or next(filter(None, map(_priority, places)), Priority.P2)
        draft.text += [text] * draft.title.endswith("…") + ["Marked as optional."] * line.optional
        if above and self._source.format != "Kiro":
            draft.text.append(f"Part of: {above.title}")
        if section := " > ".join(each.text for each in self._headings if each.depth > 1):
            draft.text.append(f"Section: {section}")
        draft.text.append("")
        return draft

    def _detail(self, draft: Draft, line: Line) -> None:
        labelled = _CRITERION.match(line.text) if line.kind != "code" else None
        if labelled and labelled.end() == len(line.text):
            self._criteria_below = line.depth
        elif labelled or (
            line.kind == "item" and (self._criteria_below is not None or self._source.format == "Markdown")
        ):
            draft.criteria.append(line.text[labelled.end() if labelled else 0 :])
        else:
            draft.text[-1] += f"{'- ' * (line.kind == 'item')}{line.text}\n"
        if self._source.format == "spec-kit":
            draft.dependencies += _needs(line.text)


def _spec_kit_tags(draft: Draft, text: str) -> str:
    while tag := re.match(r"\[(P|US\d+\w?)\]\s*", text, re.I):
        draft.fields |= {} if tag[1].upper() == "P" else {"category": tag[1].upper()}
        text = text[tag.end() :]
    draft.dependencies = _needs(text)
    return text


def _needs(text: str) -> list[str]:
    found = []
    for listing in _NEEDS.findall(text):
        for first, last in re.findall(r"(T\d+[a-z]?)(?:\s*(?:[–-]|through|to)\s*T(\d+))?", listing, re.I):
            start = int(re.sub(r"\D", "", first))
            found += [first.upper(), *(f"T{number:03}" for number in range(start + 1, int(last or 0) + 1))]
    return found


def _name_parts(source: Source) -> None:
    by_id = {draft.id: draft for draft in source.drafts if draft.id}
    children = [(by_id[up], draft) for draft in source.drafts if (up := draft.id.rpartition(".")[0]) in by_id]
    for parent, child in children:
        child.text.insert(0, f"Part of {parent.id}: {parent.title}")
        parent.text[-1] += f"- Its part {child.id} is a task of its own: {child.title}\n"
    if any(parent.status != Status.COMPLETED for parent, _ in children):
        source.notes.append("Parents and their parts are tasks side by side. Skip a parent that is only a heading.")


def _by_headings(lines: list[Line]) -> Iterator[Draft]:
    """Only where there are several, or no checklist: one status line is mostly the document's own."""
    starts = [place for place, line in enumerate(lines) if line.kind == "heading" and _heads_a_task(lines, place)]
    if len(starts) < 2 and any(line.kind == "item" and line.mark is not None for line in lines):
        return
    starts = starts[1:] if len(starts) > 1 and lines[starts[0]].depth == 1 < lines[starts[1]].depth else starts
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=False):
        heading = lines[start]
        numbered = re.match(r"(?:(?:task|任务)\s*)?([A-Z]*-?\d+(?:\.\d+)*)[.:：)]\s*", heading.text, re.I)
        draft = Draft(
            _title(heading.text[numbered.end() if numbered else 0 :]) or heading.text, numbered[1] if numbered else ""
        )
        draft.status, draft.text = Status.COMPLETED if heading.mark == "x" else Status.PENDING, [""]
        for line in lines[start + 1 : end]:
            if line.kind == "heading" and line.depth <= heading.depth:
                break
            _heading_detail(draft, line)
        yield draft


def _heads_a_task(lines: list[Line], place: int) -> bool:
    body = takewhile(lambda line: line.kind != "heading", lines[place + 1 : place + 12])
    fields = (_FIELD.match(line.text) for line in body if line.kind != "code" and line.mark is None)
    return lines[place].mark is not None or any(each and each[1].lower() in ("status", "状态") for each in fields)


def _heading_detail(draft: Draft, line: Line) -> None:
    found = _FIELD.match(line.text) if line.kind != "code" else None
    name = found[1].lower() if found else ""
    if found and name in ("status", "状态") and (status := _status_word(found[2])):
        draft.status = status
    elif found and name in ("priority", "优先级"):
        draft.priority = _priority(found[2]) or draft.priority
    elif found and name in ("depends on", "dependencies", "依赖"):
        draft.dependencies += re.findall(r"[A-Z]*-?\d+(?:\.\d+)*", found[2])
    elif line.mark is not None:
        draft.criteria.append(line.text)
    else:
        draft.text[-1] += f"{'- ' * (line.kind == 'item')}{line.text}\n"


def _status_word(text: str) -> Status | None:
    """For "✅ Done (May)", or "待办 (Todo)"."""
    parts = (re.sub(r"^[\W_]+|[\W_]+$", "", part) for part in re.split(r"[(（,;|]| [-–—/] ", text)[:2])
    return status_in(first) if (first := next(filter(None, parts), "")) else None


def _priority(text: str) -> Priority | None:
    return next((priority for priority, pattern in _PRIORITIES if re.search(pattern, text, re.I)), None)


def _title(text: str) -> str:
    return one_line(re.sub(r"^(\*\*|~~)(.+?)\1", r"\2", text.strip()), 300)
