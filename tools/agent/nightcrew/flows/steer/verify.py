"""Letting the gates decide whether a person's work completes a task."""

from dataclasses import dataclass

from nightcrew.errors import NeedsPerson
from nightcrew.flows.runtime.context import RunContext
from nightcrew.flows.runtime.worker import Worker, start_worker
from nightcrew.judge.baseline import unusable
from nightcrew.judge.gates import GateRun
from nightcrew.model import claim, layout
from nightcrew.model.evidence import Evidence
from nightcrew.model.state import State
from nightcrew.model.task import Status, Task, TaskRef
from nightcrew.store.store import Transaction


@dataclass(frozen=True)
class Verified:
    ref: TaskRef
    task: Task
    failure: GateRun | None


def verify(run: RunContext, name: str) -> Verified:
    """On the branch's tip, since "completed" speaks of the branch."""
    project, store = run.project, run.project.store
    state = project.sync.start_writing()
    task, commit = _verifiable(state, ref := state.find(name)), store.last_known_tip().code
    _warn_of_other_work(run, commit)
    with run.stoppable(), run.tracker.updating(), start_worker(run) as worker:
        worker.begin(str(ref), task.title, ref.slug)
        runs, failure = _gates(worker, commit, ref, task)
        counts = [each.passes for each in runs if each.gate == "test" and each.passes is not None]
        gates = [each.result("no_tests" if each.found_no_tests else "passed") for each in runs]
        evidence = Evidence(
            commit=commit, checked_commit=commit, gates=gates, tests_run=sum(counts) if counts else None
        )

        def decide(transaction: Transaction) -> Task:
            if _verifiable(transaction.state, ref).verify != task.verify:
                raise NeedsPerson(f"The `verify` of {ref} was changed meanwhile. Run this again.")
            if failure:
                transaction.state.move(ref, Status.TEST_FAILED, reason=failure.headline, feedback=failure.quoted)
            else:
                claim.complete(transaction.state, ref, evidence, "")
                transaction.state.update(ref, completed_by=store.operator)
            return transaction.state[ref]

        return Verified(ref, store.transact(f"verify {ref}", decide), failure)


def _verifiable(state: State, ref: TaskRef) -> Task:
    task = state[state.find(str(ref))]
    if task.status not in (Status.PENDING_TEST, Status.TEST_FAILED):
        hint = f"When the work is on the branch: `nightcrew task status {ref} --set pending_test`."
        raise NeedsPerson(f"{ref} is {task.status}, and only written work can be verified. {hint}")
    if task.kept_branch:
        raise NeedsPerson(
            f"The work on {ref} is an agent's, and has not landed. `nightcrew run --task {ref}` judges it."
        )
    return task


def _warn_of_other_work(run: RunContext, commit: str) -> None:
    repository = run.project.repository
    base = repository.git.attempt("merge-base", "HEAD", commit).text
    changed = repository.changes(base, repository.work_tree_commit(repository.resolve("HEAD") or base)) if base else []
    if any(not change.path.startswith(f"{layout.FOLDER}/") for change in changed):
        run.observer.warn(f"Your checkout has changes that {run.project.store.branch} lacks. They are not checked.")


def _gates(worker: Worker, commit: str, ref: TaskRef, task: Task) -> tuple[list[GateRun], GateRun | None]:
    components = worker.run.project.components
    home = components.named(ref.component)
    steps = [(each, *check) for each in components.with_dependants([home.name]) for check in each.checks.items()]
    runs = []
    for step in steps + ([(home, "verify", task.verify)] if task.verify else []):
        runs.append(ran := worker.bench.run(commit, *step))
        if ran.cannot_run and ran.gate != "verify":
            raise unusable(ran)
        if ran.is_red:
            return runs, ran
    tested = (each for each in runs if each.component == home.name and each.gate in ("test", "verify"))
    if not any(not each.found_no_tests and each.passes != 0 for each in tested):
        raise NeedsPerson(f"No test checks {ref}. Add one, or `nightcrew task edit {ref} --verify COMMAND`.")
    return runs, None
