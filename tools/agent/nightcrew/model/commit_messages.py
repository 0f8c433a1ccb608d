"""This module words the commits that hold an agent's work, and reads the agent's answer back from a kept one."""

import json
import re
from collections.abc import Mapping

from nightcrew.model.result import Result
from nightcrew.model.secrets import Secrets
from nightcrew.model.task import Task, TaskRef
from nightcrew.model.text import head, one_line, paragraphs, plain
from nightcrew.model.work import Work

SKIP_CI = "[skip ci]"

_SKIPS_CI = re.compile(r"\[(skip[ -](?:ci|actions)|(?:ci|actions)[ -]skip|no[ -]ci)\]", re.I)
_CLOSES_ISSUE = re.compile(
    r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?|reopen(?:s|ed)?):? +(?=\S*(?:[#!]|/issues/)\d)", re.I
)
_OUR_TRAILER = re.compile(r"(?im)^(task|evidence|deleted|transaction|wording|skip-checks)\s*:")
_MOST_DELETED = 200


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


def kept_message(ref: TaskRef, task: Task, work: Work, secrets: Secrets) -> str:
    """Return the message of a commit that keeps work. It has no `Task:` trailer, since that marks a landing."""
    trailers = f"Kept-For: {ref}"
    if work.wording:
        trailers += f"\nWording: {work.wording}"
    return paragraphs(f"{_subject(task, work.result, secrets)} {SKIP_CI}", _body(work.result, secrets), trailers)


def wording_in(message: str) -> str:
    """Read back from a kept commit which wording of its task the work was made for."""
    found = re.search(r"^Wording: (\w+)$", message, re.M)
    return found[1] if found else ""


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
    summary = re.sub(r"(?m)^(Deleted|Kept-For|Wording): .*$", "", body).strip()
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
