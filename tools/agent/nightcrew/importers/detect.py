"""Telling another tool's files apart by their content, since their names mislead."""

import re
from pathlib import Path
from typing import Any

from nightcrew.importers import files, lra, markdown_tasks, task_lists
from nightcrew.importers.source import Source
from nightcrew.model import reading
from nightcrew.model.text import listed

_IN_A_FOLDER = (
    *("feature_list.json", "task_list.json", "prd.json", "tasks.json", "issues.jsonl", "tasks.md", "goal.yaml"),
    *("tasks/tasks.json", ".long-run-agent/feature_list.json", ".long-run-agent/task_list.json"),
    *(".taskmaster/tasks/tasks.json", ".beads/issues.jsonl"),
)
# Not a Markdown file that starts with a checkbox or a link.
_JSON = re.compile(r'\s*(\{|\[\s*([\[{"]|\]\s*$|$))')
_YAML = re.compile(
    r"""(?mi)^ {0,4}["']?(tasks|goal)["']?:[ \t]*(\[.*\])?[ \t]*$|^(name|title|id):.*\n(?:.*\n){0,20}?status:"""
)


def read_source(path: Path) -> tuple[Source, Path]:
    """And the file that it was read from."""
    if path.is_dir():
        goals = sorted(each for under in ("", "goals/", ".harness/goals/") for each in path.glob(f"{under}*/goal.y*ml"))
        if goals:
            return _harness({str(each): files.read_text(each) for each in goals}), path
        path = _only_list(path)
    name, text = str(path), files.read_text(path)
    if not text.strip():
        return Source("an empty file"), path
    if _JSON.match(text):
        return _from_json(path, text), path
    has_checkbox = re.search(r"(?m)^\s*[-*+] +\[.?\] ", text)
    first, _, rest = text.lstrip().partition("\n")
    if first.startswith(("```", "//", "/*", "#")) and rest.strip() and _JSON.match(rest) and not has_checkbox:
        raise reading.BadFile(name, "JSON has no code fences or comments. Remove the line before it, and any others.")
    if _YAML.search(text) and not has_checkbox:
        return _harness({name: text}), path
    return markdown_tasks.read(name, text), path


def _only_list(folder: Path) -> Path:
    found = [folder / name for name in _IN_A_FOLDER if (folder / name).is_file()]
    if len(found) != 1:
        problem = f"it has several task files: {listed(map(str, found))}" if found else "it has no known task file"
        raise reading.BadFile(str(folder), f"{problem}. Name the file itself.")
    return found[0]


def _from_json(path: Path, text: str) -> Source:
    source, entries = task_lists.read(str(path), _values(str(path), text))
    if source.format == task_lists.LRA_2:
        lra.add_features(source, entries, path.parent)
    elif source.format == task_lists.LRA_5:
        lra.add_texts(source, entries, path.parent)
    return source


def _values(name: str, text: str) -> Any:
    """One value, or one a line."""
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    first = lines[0][1].strip()
    if len(lines) == 1 or not (first.startswith("{") and first.endswith("}")):
        return reading.json_of(name, text.encode())
    return [reading.json_of(f"{name}, line {number:,}", line.encode()) for number, line in lines]


def _harness(texts: dict[str, str]) -> Source:
    from nightcrew.importers import harness  # PyYAML is slow to import.

    return harness.read(texts)
