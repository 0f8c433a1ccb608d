"""Opening the pull requests that are owed, and following them to their end."""

from typing import TYPE_CHECKING

from nightcrew.model import claim
from nightcrew.model.evidence import MEANINGS
from nightcrew.model.issue import Pull
from nightcrew.model.markdown import block, code, inline
from nightcrew.model.state import State
from nightcrew.model.task import PullRequest, Status, Task, TaskRef
from nightcrew.model.text import one_line, paragraphs
from nightcrew.model.work import inert
from nightcrew.store.store import Store, Transaction

if TYPE_CHECKING:
    from nightcrew.forge.forge import Forge


def awaited(state: State) -> dict[TaskRef, PullRequest]:
    return {ref: task.pull_request for ref, task in state.tasks() if task.pull_request and task.awaits_merge}


def settle(forge: "Forge", store: Store) -> None:
    state = store.state(store.last_known_tip())
    found: dict[str, Pull] = {}

    def record(transaction: Transaction) -> None:
        for ref, request in awaited(transaction.state).items():
            if pull := found.get(request.branch):
                _follow(transaction.state, ref, request, pull)

    try:
        for ref, request in awaited(state).items():
            known = forge.pull(request.number) if request.number else None
            found[request.branch] = known or _open(forge, store.branch, ref, state[ref], request)
    finally:
        store.transact("follow pull requests", record)


def _open(forge: "Forge", base: str, ref: TaskRef, task: Task, request: PullRequest) -> Pull:
    evidence = task.evidence
    seen = [*map(str, evidence.gates), *evidence.caveats] if evidence else []
    body = paragraphs(
        f"For the task {code(str(ref))}" + (f", from #{task.issue}." if task.issue else "."),
        "\n".join(f"- {inline(criterion)}" for criterion in task.acceptance_criteria),
        f"The agent's note:\n\n{block(request.note)}" if request.note else "",
        f"The evidence is **{evidence.grade}**: {MEANINGS[evidence.grade]}. On a clean checkout:" if evidence else "",
        "\n".join(f"- {inline(line)}" for line in seen),
        "Merging completes the task, and closing skips it.",
    )
    pull = forge.open_pull(request.branch, base, inert(one_line(task.title)), inert(body))
    if task.evidence and pull.state == "open":
        # No workflow starts for a pull request that the automatic token opened.
        forge.set_status(task.evidence.commit, "nightcrew/judge", "The gates passed", ok=True)
    return pull


def _follow(state: State, ref: TaskRef, request: PullRequest, pull: Pull) -> None:
    task = state[ref]
    state.update(ref, pull_request=request.model_copy(update={"number": pull.number, "url": pull.url}))
    if pull.state == "open":
        state.update(ref, reason=f"waits for its pull request: {pull.url}")
    elif pull.state == "closed":
        state.move(ref, Status.SKIPPED, reason=f"its pull request was closed: {pull.url}", evidence=None)
    else:
        merged = {"commit": pull.merge_commit} if pull.merge_commit else {}
        claim.complete(state, ref, task.evidence and task.evidence.model_copy(update=merged), request.note)
