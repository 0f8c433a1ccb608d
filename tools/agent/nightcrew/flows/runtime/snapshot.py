"""A snapshot turns what an agent left in its clone into work."""

import posixpath
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from nightcrew.model import reading
from nightcrew.model.result import Result
from nightcrew.model.text import listed
from nightcrew.model.work import Work
from nightcrew.store.store import Store
from nightcrew.system.git.checkout import ANSWERS, Checkout
from nightcrew.system.git.trees import Change, Entry


@dataclass(frozen=True)
class Snapshot:
    """This is the work after one agent run."""

    work: Work
    has_news: bool
    """The agent edited a file, or wrote an answer."""


@dataclass(frozen=True)
class ByProducts:
    """These are the files that the gates write by themselves. An agent that runs the gates gets them too."""

    files: Mapping[str, Entry] = field(default_factory=dict)
    task_text: str = ""

    def include(self, change: Change, result: Result) -> bool:
        """Say whether a new file is just what a gate writes, with nothing to show that it is wanted."""
        if change.old is not None or change.new != self.files.get(change.path):
            return False
        name = posixpath.basename(change.path)
        return not any(name in text for text in (self.task_text, result.summary, result.commit_subject))


def take_snapshot(
    store: Store, clone: Checkout, work: Work, before: str, warn: Callable[[str], None], by_products: ByProducts
) -> Snapshot:
    """Add to the work what was edited since the clone held the tree `before`, and what the agent answered."""
    submodules = clone.edited_submodules()
    if submodules:
        warn(f"The agent's edits inside {listed(submodules)} are dropped: that is a submodule.")
    changes = store.repository.changes(before, clone.snapshot())
    answer = _read_answer(clone, warn)
    result = _merged(work.result, answer or Result())
    left_out = [change.path for change in changes if by_products.include(change, result)]
    if left_out:
        warn(
            f"Left out of the work, since a gate writes the very same: {listed(left_out)}. "
            "Have git ignore such a file, or name it in the task if it should land."
        )
    edits = [change for change in changes if change.path not in left_out]
    return Snapshot(store.amend(replace(work, result=result), edits), has_news=bool(edits or answer))


def _read_answer(clone: Checkout, warn: Callable[[str], None]) -> Result | None:
    data = clone.answer("result.json", reading.MAX_BYTES + 1)
    if data is None:
        return None
    try:
        return reading.parse(Result, f"{ANSWERS}/result.json", data)
    except reading.BadFile as error:
        warn(f"The agent's answer is left out. {error}")
        return Result()


def _merged(earlier: Result, answer: Result) -> Result:
    """Return the new answer, with what earlier attempts said of the work wherever it says nothing else."""
    return answer.model_copy(
        update={
            "summary": answer.summary or earlier.summary,
            "commit_subject": answer.commit_subject or earlier.commit_subject,
            "deleted": earlier.deleted | answer.deleted,
        }
    )
