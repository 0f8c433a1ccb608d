"""An agent's work on a task, and the commit message that describes it."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from nightcrew.model.result import Result
from nightcrew.model.task import Task, TaskRef
from nightcrew.model.text import head, one_line, paragraphs, plain

SKIP_CI = "[skip ci]"

_SKIPS_CI = re.compile(r"\[(skip[ -](?:ci|actions)|(?:ci|actions)[ -]skip|no[ -]ci)\]", re.I)
_CLOSES_ISSUE = re.compile(
    r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?|reopen(?:s|ed)?):? +(?=\S*(?:[#!]|/issues/)\d)", re.I
)
_OUR_TRAILER = re.compile(r"(?im)^(task|evidence|deleted|transaction|skip-checks)\s*:")


@dataclass(frozen=True)
class Work:
    base: str
    commit: str
    """One commit on `base` with all of the work, or `base` itself before there is any."""
    result: Result

    @property
    def is_empty(self) -> bool:
        return self.commit == self.base


def inert(text: str) -> str:
    """`text` without what a forge or nightcrew would obey in a commit message."""
    return _OUR_TRAILER.sub(r"\1 -", _CLOSES_ISSUE.sub("see ", _SKIPS_CI.sub(r"(\1)", plain(text))))


def subject(task: Task, result: Result) -> str:
    return inert(one_line(result.commit_subject.strip() or task.title, 120))


def landing_message(ref: TaskRef, task: Task, result: Result, trailers: Mapping[str, str]) -> str:
    lines = (f"{key}: {_SKIPS_CI.sub('', value)}" for key, value in {"Task": str(ref), **trailers}.items())
    return paragraphs(subject(task, result), _body(result), "\n".join(lines))


def kept_message(ref: TaskRef, task: Task, result: Result) -> str:
    """With no `Task:` trailer, which marks a landing."""
    return paragraphs(f"{subject(task, result)} {SKIP_CI}", _body(result), f"Kept-For: {ref}")


def result_in(message: str) -> Result:
    """What `kept_message` recorded."""
    first, _, rest = message.partition("\n")
    deleted = {}
    for line in re.findall(r"(?m)^Deleted: (.+)$", rest):
        with suppress(ValueError):
            path, end = json.JSONDecoder().raw_decode(line)
            deleted[str(path)] = line[end:].strip()
    summary = re.sub(r"(?m)^(Deleted|Kept-For): .*$", "", rest).strip()
    return Result(commit_subject=first.removesuffix(SKIP_CI).strip(), summary=summary, deleted=deleted)


def _body(result: Result) -> str:
    deleted = (
        "Deleted: " + inert(f"{json.dumps(path, ensure_ascii=False)} {one_line(reason)}")
        for path, reason in list(result.deleted.items())[:200]
    )
    return paragraphs(inert(head(result.summary, 3000)), "\n".join(deleted))
