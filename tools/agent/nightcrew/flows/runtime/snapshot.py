"""What an agent left in its clone, as work."""

from collections.abc import Callable, Collection
from dataclasses import replace

from nightcrew.flows.project import Project
from nightcrew.model import reading
from nightcrew.model.result import Result
from nightcrew.model.text import listed
from nightcrew.model.work import Work
from nightcrew.system.git.checkout import ANSWERS, Checkout


def with_edits(
    project: Project,
    clone: Checkout,
    work: Work,
    before: str,
    warn: Callable[[str], None],
    by_products: Collection[str] = (),
) -> tuple[Work, bool]:
    """`work` with the edits since `before` and the agent's answer, and whether there was either."""
    if edited := clone.edited_submodules():
        warn(f"The agent's edits inside {listed(edited)} are dropped: that is a submodule.")
    edits = [each for each in project.repository.changes(before, clone.snapshot()) if each.path not in by_products]
    answer = _answer(clone, warn)
    merged = replace(work, result=_merged(work.result, answer or Result()))
    return project.store.amend(merged, edits), bool(edits or answer)


def _answer(clone: Checkout, warn: Callable[[str], None]) -> Result | None:
    data = clone.answer("result.json", reading.MAX_BYTES + 1)
    try:
        return None if data is None else reading.parse(Result, f"{ANSWERS}/result.json", data)
    except reading.BadFile as error:
        warn(f"The agent's answer is left out. {error}")
        return Result()


def _merged(earlier: Result, answer: Result) -> Result:
    """What earlier attempts said of the work still holds, unless this one says otherwise."""
    return answer.model_copy(
        update={
            "summary": answer.summary or earlier.summary,
            "commit_subject": answer.commit_subject or earlier.commit_subject,
            "deleted": earlier.deleted | answer.deleted,
        }
    )
