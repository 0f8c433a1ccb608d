"""This module reads tasks in Markdown: spec-kit's, Kiro's, plain checklists, and headings with a status line."""

import re
from itertools import pairwise, takewhile
from typing import NamedTuple

from nightcrew.importers.entries import status_in
from nightcrew.importers.outline import Line, outline
from nightcrew.importers.source import LONGEST_TITLE, Draft, Source
from nightcrew.model.reading import BadFile
from nightcrew.model.task import Priority, Status
from nightcrew.model.text import one_line

_SPEC_KIT = "spec-kit"
_KIRO = "Kiro"
_PLAIN = "Markdown"

# These formats start each task with its number: "T001" in spec-kit, and "1." or "1.2" in Kiro.
_NUMBERS = {
    _SPEC_KIT: re.compile(r"\**\[?(T\d{3,4}[a-z]?)\b\]?\**:?\s*", re.I),
    _KIRO: re.compile(r"\**(\d+(?:\.\d+)+\.?|\d+\.)\**\s+"),
}
# spec-kit tags a task with [P] if it can run in parallel, and with its user story, as in [US1].
_SPEC_KIT_TAG = re.compile(r"\[(P|US\d+\w?)\]\s*", re.I)
# This matches "T004", or a range such as "T004-T007".
_SPEC_KIT_RANGE = re.compile(r"(T\d+[a-z]?)(?:\s*(?:[–-]|through|to)\s*T(\d+))?", re.I)
_SPEC_KIT_DEPENDENCIES = re.compile(
    r"(?:depends? on|blocked by|requires|\(after):? ((?:T\d{3,4}[a-z]?(?:[\s,&/+–-]|and|through|to)*)+)", re.I
)
_LEGEND = re.compile(
    r"\W*((status |checkbox |task )?(legend|key)|status(es)?|状态说明|图例|标记说明|обозначения|легенда)\W*", re.I
)
_CRITERION_LABEL = re.compile(
    r"[*_]*(?:验收(?:标准)?|acceptance(?: criteria)?|AC|done when)[*_]*\s*(?:[:：][*_]*\s*|$)", re.I
)
_PRIORITY_TAG = re.compile(r"[\[(]P\d[\])]|^\**P\d\b")
_PRIORITIES = (
    (Priority.P0, r"\bP0\b|\bcritical\b(?! path)|\burgent\b|紧急"),
    (Priority.P1, r"\bP1\b|\bhigh\b(?![- ](?!prio)\w)|高优先|优先级\W*高|^高$"),
    (Priority.P2, r"\bP2\b|\bmedium\b(?![- ](?!prio)\w)|中优先|优先级\W*中"),
    (Priority.P3, r"\bP[3-9]\b|\blow\b(?![- ](?!prio)\w)|低优先|优先级\W*低|^低$|nice.to.have"),
)

# A task that is a heading has lines such as "**Status:** done" under it.
_FIELD = re.compile(r"[*_]*(status|状态|priority|优先级|depends on|dependencies|依赖)[*_]*\s*[:：][*_]*\s*(.*)", re.I)
_STATUS_NAMES = ("status", "状态")
_PRIORITY_NAMES = ("priority", "优先级")
_DEPENDENCY_NAMES = ("depends on", "dependencies", "依赖")
# A status line counts only within this many lines of its heading.
_STATUS_LINE_REACH = 11
_HEADING_ID = r"[A-Z]*-?\d+(?:\.\d+)*"
_NUMBERED_HEADING = re.compile(rf"(?:(?:task|任务)\s*)?({_HEADING_ID})[.:：)]\s*", re.I)


def read(name: str, text: str) -> Source:
    """Read the tasks of a Markdown file, or raise `BadFile` if it has none."""
    lines = outline(name, text)
    source = Source(_format(lines))
    if source.format == _PLAIN:
        source.drafts = _heading_tasks(lines)
        if source.drafts:
            return source
    _ChecklistReader(source).read(lines)
    if not source.drafts:
        raise BadFile(name, "it has no checkboxes, and no headings with a status. Write each task as `- [ ] Title`.")
    if source.format == _KIRO:
        _cross_reference_parts(source)
    if re.search(r'"waves"\s*:', text):
        source.notes.append("The order in `waves` was left out. The file's own order is kept.")
    return source


def _format(lines: list[Line]) -> str:
    """Return the format whose numbers more than half of the checkboxes have."""
    checkboxes = [line for line in lines if line.is_checkbox]
    for name, number in _NUMBERS.items():
        numbered = [line for line in checkboxes if number.match(line.text)]
        if len(numbered) > len(checkboxes) / 2:
            return name
    return _PLAIN


class _OpenTask(NamedTuple):
    """Lines that are indented further than this task belong to it."""

    indent: int
    draft: Draft


class _ChecklistReader:
    """This reader adds a draft to the source for each checkbox, with the lines under it as its details."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._headings: list[Line] = []
        """The current line stands under these headings, the outermost first."""
        self._open_tasks: list[_OpenTask] = []
        """The current line stands under these tasks, the outermost first."""
        self._criteria_indent: int | None = None
        """Under a label such as "Acceptance criteria:", this is the label's indentation."""
        self._in_legend = False
        self._status_by_mark = {
            "x": Status.COMPLETED,
            "/": Status.IN_PROGRESS,
            "~": Status.IN_PROGRESS,
            "-": Status.SKIPPED if source.format == _PLAIN else Status.IN_PROGRESS,
        }

    def read(self, lines: list[Line]) -> None:
        """Read a file's lines from top to bottom."""
        for line in lines:
            if line.kind == "heading":
                self._read_heading(line)
                continue
            self._close_blocks(line)
            if line.is_checkbox and self._criteria_indent is None:
                self._read_checkbox(line)
            elif self._open_tasks:
                self._read_detail(self._open_tasks[-1].draft, line)
            elif line.kind == "text" and _LEGEND.fullmatch(line.text):
                self._in_legend = True

    def _read_heading(self, line: Line) -> None:
        self._headings = [heading for heading in self._headings if heading.depth < line.depth]
        self._headings.append(line)
        self._open_tasks = []
        self._in_legend = bool(_LEGEND.fullmatch(line.text))

    def _close_blocks(self, line: Line) -> None:
        """End the tasks and the list of criteria that this line is not indented under."""
        # A blank line in a code block ends no task.
        while line.text and self._open_tasks and self._open_tasks[-1].indent >= line.depth:
            self._open_tasks.pop()
        if self._criteria_indent is not None and line.depth <= self._criteria_indent:
            self._criteria_indent = None

    def _read_checkbox(self, line: Line) -> None:
        # In a legend each box says what its own mark means. One may come before the first task with no heading.
        may_be_legend = self._in_legend or not self._source.drafts
        meaning = _status_word(line.text)
        if may_be_legend and meaning and (line.mark or meaning == Status.PENDING):
            self._status_by_mark[line.mark or ""] = meaning
        elif line.text.strip():
            draft = self._draft(line)
            self._source.drafts.append(draft)
            self._open_tasks.append(_OpenTask(line.depth, draft))

    def _draft(self, line: Line) -> Draft:
        draft = Draft(title="", status=self._status_by_mark.get(line.mark or "", Status.PENDING))
        draft.id, text = _split_number(line.text, self._source.format)
        if self._source.format == _SPEC_KIT:
            text = _take_spec_kit_tags(draft, text)
            draft.dependencies = _spec_kit_dependencies(text)
        if re.fullmatch(r"~~.+~~", text) and draft.status == Status.PENDING:
            draft.status = Status.SKIPPED
        draft.title = _title(text) or draft.id
        draft.priority = self._priority_of(text)
        # A title that had to be cut is kept whole in the description.
        if draft.title.endswith("…"):
            draft.text.append(text)
        if line.optional:
            draft.text.append("Marked as optional.")
        if self._open_tasks and self._source.format != _KIRO:
            draft.text.append(f"Part of: {self._open_tasks[-1].draft.title}")
        section = " > ".join(heading.text for heading in self._headings if heading.depth > 1)
        if section:
            draft.text.append(f"Section: {section}")
        # The lines under the task go into this last paragraph.
        draft.text.append("")
        return draft

    def _priority_of(self, text: str) -> Priority:
        """Return the priority in a task's own tag, or else its parent's, or else that of the nearest heading."""
        tag = _PRIORITY_TAG.search(text)
        if self._open_tasks and not tag:
            return self._open_tasks[-1].draft.priority
        hints = [heading.text for heading in reversed(self._headings)]
        if tag:
            hints.insert(0, tag[0])
        for hint in hints:
            priority = _priority_word(hint)
            if priority:
                return priority
        return Priority.P2

    def _read_detail(self, draft: Draft, line: Line) -> None:
        """Add a line under a task to its criteria or to its description."""
        label = _CRITERION_LABEL.match(line.text) if line.kind != "code" else None
        items_are_criteria = self._criteria_indent is not None or self._source.format == _PLAIN
        if label and label.end() == len(line.text):
            self._criteria_indent = line.depth
        elif label:
            draft.criteria.append(line.text[label.end() :])
        elif line.kind == "item" and items_are_criteria:
            draft.criteria.append(line.text)
        else:
            _add_to_description(draft, line)
        if self._source.format == _SPEC_KIT:
            draft.dependencies += _spec_kit_dependencies(line.text)


def _split_number(text: str, format_name: str) -> tuple[str, str]:
    """Return a task's number, which is empty if it has none, and the rest of its text."""
    number = _NUMBERS[format_name].match(text) if format_name in _NUMBERS else None
    if not number:
        return "", text
    return number[1].rstrip(".").upper(), text[number.end() :]


def _take_spec_kit_tags(draft: Draft, text: str) -> str:
    """Return the text without the tags that it starts with. A user story becomes the draft's category."""
    while tag := _SPEC_KIT_TAG.match(text):
        name = tag[1].upper()
        if name != "P":
            draft.fields["category"] = name
        text = text[tag.end() :]
    return text


def _spec_kit_dependencies(text: str) -> list[str]:
    """Return the ids in a phrase such as "depends on T001, T004-T007", with each range written out."""
    found = []
    for listing in _SPEC_KIT_DEPENDENCIES.findall(text):
        for first, last in _SPEC_KIT_RANGE.findall(listing):
            start = int(re.sub(r"\D", "", first))
            end = int(last or start)
            found.append(first.upper())
            found += [f"T{number:03}" for number in range(start + 1, end + 1)]
    return found


def _cross_reference_parts(source: Source) -> None:
    """Make Kiro's task 2 and its part 2.1, which become two tasks, name each other in their descriptions."""
    by_id = {draft.id: draft for draft in source.drafts if draft.id}
    has_open_parent = False
    for part in source.drafts:
        parent = by_id.get(part.id.rpartition(".")[0])
        if not parent:
            continue
        part.text.insert(0, f"Part of {parent.id}: {parent.title}")
        parent.text[-1] += f"- Its part {part.id} is a task of its own: {part.title}\n"
        if parent.status != Status.COMPLETED:
            has_open_parent = True
    if has_open_parent:
        source.notes.append("Parents and their parts are tasks side by side. Skip a parent that is only a heading.")


def _heading_tasks(lines: list[Line]) -> list[Draft]:
    """Return the tasks that are written as headings, each with a checkbox or a status line."""
    starts = [index for index in range(len(lines)) if _heads_a_task(lines, index)]
    # Beside a checklist, a single status line is mostly the document's own. So is that of a title above the tasks.
    if len(starts) < 2 and any(line.is_checkbox for line in lines):
        return []
    if len(starts) > 1 and lines[starts[0]].depth == 1 and lines[starts[1]].depth > 1:
        del starts[0]
    return [_heading_task(lines[start], lines[start + 1 : end]) for start, end in pairwise([*starts, len(lines)])]


def _heads_a_task(lines: list[Line], index: int) -> bool:
    """Say whether the line at this index is a heading with a checkbox, or with a status line soon under it."""
    if lines[index].kind != "heading":
        return False
    if lines[index].mark is not None:
        return True
    nearby = lines[index + 1 : index + 1 + _STATUS_LINE_REACH]
    for line in takewhile(lambda line: line.kind != "heading", nearby):
        name, _ = _field(line)
        if name in _STATUS_NAMES and not line.is_checkbox:
            return True
    return False


def _heading_task(heading: Line, following: list[Line]) -> Draft:
    number = _NUMBERED_HEADING.match(heading.text)
    text = heading.text[number.end() :] if number else heading.text
    draft = Draft(
        title=_title(text) or heading.text,
        id=number[1] if number else "",
        status=Status.COMPLETED if heading.mark == "x" else Status.PENDING,
        text=[""],
    )
    for line in following:
        if line.kind == "heading" and line.depth <= heading.depth:
            break
        _read_heading_detail(draft, line)
    return draft


def _read_heading_detail(draft: Draft, line: Line) -> None:
    """Read a line under a task's heading as a field, as a criterion, or as part of the description."""
    name, value = _field(line)
    status = _status_word(value) if name in _STATUS_NAMES else None
    if status:
        draft.status = status
    elif name in _PRIORITY_NAMES:
        draft.priority = _priority_word(value) or draft.priority
    elif name in _DEPENDENCY_NAMES:
        draft.dependencies += re.findall(_HEADING_ID, value)
    elif line.mark is not None:
        draft.criteria.append(line.text)
    else:
        _add_to_description(draft, line)


def _field(line: Line) -> tuple[str, str]:
    """Return the name and the value in a line such as "Status: done". Both are empty for any other line."""
    field = _FIELD.match(line.text)
    if not field or line.kind == "code":
        return "", ""
    return field[1].lower(), field[2]


def _add_to_description(draft: Draft, line: Line) -> None:
    bullet = "- " if line.kind == "item" else ""
    draft.text[-1] += f"{bullet}{line.text}\n"


def _status_word(text: str) -> Status | None:
    """Return the status in a text such as "✅ Done (May)" or "待办 (Todo)", if it starts with one."""
    # The second part counts where the first is only a symbol.
    for part in re.split(r"[(（,;|]| [-–—/] ", text)[:2]:
        word = re.sub(r"^[\W_]+|[\W_]+$", "", part)
        if word:
            return status_in(word)
    return None


def _priority_word(text: str) -> Priority | None:
    """Return the highest priority that a text mentions, if any."""
    for priority, pattern in _PRIORITIES:
        if re.search(pattern, text, re.I):
            return priority
    return None


def _title(text: str) -> str:
    """Return a text as a title, without the bold or the strike-through that it starts with."""
    return one_line(re.sub(r"^(\*\*|~~)(.+?)\1", r"\2", text.strip()), LONGEST_TITLE)
