"""This module looks through the source that a change adds for signals that it was written to the test."""

from functools import partial

from nightcrew.judge.change_parts import ChangeParts
from nightcrew.judge.signals.gathering import gather_tests
from nightcrew.judge.signals.search import search
from nightcrew.judge.signals.signal import Signal
from nightcrew.judge.source import LARGEST_FILE, CodeFile, lexer_for
from nightcrew.model.task import Task
from nightcrew.system.git.repository import Repository
from nightcrew.system.git.trees import SUBMODULE

__all__ = ["Signal", "find_signals"]


def find_signals(
    repository: Repository, parts: ChangeParts, task: Task, spec: str, source: list[CodeFile]
) -> list[Signal]:
    """Return the signals in `source`, which is what the change adds. Those that hold the work come first."""
    if not source:
        return []
    find_tests = partial(gather_tests, repository, parts, task.verify)
    return search(source, _old_source(repository, parts), find_tests, _task_text(task, spec))


def _old_source(repository: Repository, parts: ChangeParts) -> list[CodeFile]:
    """Return the source files that the change edits or deletes, as the base had them."""
    files = []
    for path, old, _ in parts.changes:
        if not old or old.mode == SUBMODULE or not lexer_for(path) or parts.is_test_file(path):
            continue
        if repository.sizes([old.id])[old.id] <= LARGEST_FILE:
            files.append(CodeFile.of(path, repository.read([old.id])[old.id]))
    return [file for file in files if file]


def _task_text(task: Task, spec: str) -> str:
    """Return what the task asks for. Its `verify` is a test, and dictates nothing."""
    # An empty heading after each part ends a section of examples that the part may end with.
    return "\n#\n".join([task.title, task.description, *task.acceptance_criteria, spec])
