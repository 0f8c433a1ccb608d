"""Filing, updating and closing nightcrew's issues."""

from functools import cache
from typing import TYPE_CHECKING

from nightcrew.model.issue import Issue, marker
from nightcrew.model.markdown import code, inline
from nightcrew.model.notices import Notice, landed_issues, notices
from nightcrew.model.state import State
from nightcrew.store.store import Store

if TYPE_CHECKING:
    from nightcrew.forge.forge import Forge

# Well under GitHub's 80 new items a minute. The next run files the rest.
_MOST_FILED = 30
_RESOLVED = "**Resolved.** This no longer holds."


def update(forge: "Forge", store: Store) -> None:
    # Issues first: read the other way round, one that a rival just filed would seem to have no cause.
    listed = forge.issues("open")
    state = store.state(store.latest_tip())
    wanted = {marker(store.branch, notice.cause): notice for notice in notices(state)}
    for issue in listed:
        if issue.is_about(store.branch):
            # A second issue for one cause, from a race, finds its notice taken and is closed.
            _update(forge, issue, wanted.pop(issue.marker, None))
    _file(forge, {mark: notice for mark, notice in wanted.items() if notice.is_open})
    _close_landed(forge, [issue for issue in listed if not issue.marker], state, store.branch)


def _update(forge: "Forge", issue: Issue, notice: Notice | None) -> None:
    if notice is None:
        body = issue.body.replace(issue.marker, f"{issue.marker}\n{_RESOLVED}\n", 1)
        forge.edit_issue(issue.number, "closed", issue.title, body)
        return
    body = f"{issue.marker}\n{notice.body}"
    if not notice.is_open or not forge.shows(issue, notice.title, body):
        forge.edit_issue(issue.number, "open" if notice.is_open else "closed", notice.title, body)


def _file(forge: "Forge", missing: dict[str, Notice]) -> None:
    closed = cache(lambda: {issue.marker: issue for issue in reversed(forge.issues("closed"))})
    filed = 0
    for mark, notice in missing.items():
        body, earlier = f"{mark}\n{notice.body}", closed().get(mark)
        # One that a person closed stays closed until there is news.
        if earlier and not forge.shows(earlier, notice.title, body):
            forge.edit_issue(earlier.number, "open", notice.title, body)
        elif not earlier and (filed := filed + 1) <= _MOST_FILED:
            forge.open_issue(notice.title, body)


def _close_landed(forge: "Forge", theirs: list[Issue], state: State, branch: str) -> None:
    landed, mark = landed_issues(state), marker(branch, "landed")
    for issue in theirs:
        # The comment tells an issue that a person reopened from one that is still to be closed.
        if issue.number in landed and not forge.has_comment(issue.number, mark):
            tasks = [(ref, state[ref]) for ref in landed[issue.number]]
            lines = (f"- {code(str(r))} {inline(t.title)} {t.evidence.commit if t.evidence else ''}" for r, t in tasks)
            forge.edit_issue(issue.number, "closed")
            forge.comment(issue.number, mark, "\n".join(["All tasks for this issue have landed:", *lines]))
