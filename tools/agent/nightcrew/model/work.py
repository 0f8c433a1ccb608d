"""This module holds an agent's work on a task, and words the commit messages that describe it."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass

from nightcrew.model.result import Result
from nightcrew.model.secrets import Secrets
from nightcrew.model.task import Task, TaskRef
from nightcrew.model.text import head, one_line, paragraphs, plain

SKIP_CI = "[skip ci]"

_SKIPS_CI = re.compile(r"\[(skip[ -](?:ci|actions)|(?:ci|actions)[ -]skip|no[ -]ci)\]", re.I)
_CLOSES_ISSUE = re.compile(
    r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?|reopen(?:s|ed)?):? +(?=\S*(?:[#!]|/issues/)\d)", re.I
)
_OUR_TRAILER = re.compile(r"(?im)^(task|evidence|deleted|transaction|skip-checks)\s*:")
_MOST_DELETED = 200


@dataclass(frozen=True)
class Work:
    """This is all that agents have changed for one task so far, and what they said about it."""

    base: str
    commit: str
    """This is one commit on `base` with all of the work, or `base` itself before there is any."""
    result: Result

    @classmethod
    def empty(cls, base: str) -> "Work":
        """Return work that has not begun."""
        return cls(base, base, Result())

    @property
    def is_empty(self) -> bool:
        """This is true while no file is changed."""
        return self.commit == self.base

    @property
    def is_blocked(self) -> bool:
        """This is true if the agent stopped to ask a question. Such work is half done, and must not land."""
        return bool(self.result.blocked.strip())


def inert(text: str) -> str:
    """Return the text without what a forge or nightcrew would obey in a commit message."""
    text = _SKIPS_CI.sub(r"(\1)", plain(text))
    text = _CLOSES_ISSUE.sub("see ", text)
    return _OUR_TRAILER.sub(r"\1 -", text)


def landing_message(ref: TaskRef, task: Task, result: Result, trailers: Mapping[str, str], secrets: Secrets) -> str:
    """Return the message of the commit that lands a task. Its trailers are read again, so they are not masked."""
    all_trailers = {"Task": str(ref), **trailers}
    lines = [f"{key}: {_SKIPS_CI.sub('', value)}" for key, value in all_trailers.items()]
    return paragraphs(_subject(task, result, secrets), _body(result, secrets), "\n".join(lines))


def kept_message(ref: TaskRef, task: Task, result: Result, secrets: Secrets) -> str:
    """Return the message of a commit that keeps work. It has no `Task:` trailer, since that marks a landing."""
    return paragraphs(f"{_subject(task, result, secrets)} {SKIP_CI}", _body(result, secrets), f"Kept-For: {ref}")


def result_in(message: str) -> Result:
    """Read the agent's answer back from what `kept_message` wrote."""
    subject, _, body = message.partition("\n")
    deleted = {}
    for line in re.findall(r"(?m)^Deleted: (.+)$", body):
        try:
            path, end = json.JSONDecoder().raw_decode(line)
        except ValueError:
            # A person has reworded the message.
            continue
        deleted[str(path)] = line[end:].strip()
    summary = re.sub(r"(?m)^(Deleted|Kept-For): .*$", "", body).strip()
    return Result(commit_subject=subject.removesuffix(SKIP_CI).strip(), summary=summary, deleted=deleted)


def _subject(task: Task, result: Result, secrets: Secrets) -> str:
    text = result.commit_subject.strip() or task.title
    return inert(one_line(secrets.mask(plain(text)), 120))


def _body(result: Result, secrets: Secrets) -> str:
    lines = []
    for path, reason in list(result.deleted.items())[:_MOST_DELETED]:
        quoted_path = json.dumps(path, ensure_ascii=False)
        lines.append("Deleted: " + inert(f"{quoted_path} {one_line(reason)}"))
    return secrets.mask(paragraphs(inert(head(result.summary, 3000)), "\n".join(lines)))
