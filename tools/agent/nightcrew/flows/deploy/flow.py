"""Test what changed, record the results, and deploy what is green."""

from dataclasses import dataclass

from nightcrew.config.forge import in_ci
from nightcrew.errors import Interrupted, NightcrewError
from nightcrew.flows.deploy.results import Tested, TestSummary
from nightcrew.flows.deploy.revision import RevisionUnderTest, fingerprints_since, is_superseded
from nightcrew.flows.deploy.staging import Deployer
from nightcrew.flows.runtime.context import RunContext
from nightcrew.flows.runtime.worker import start_worker
from nightcrew.judge.judge_checkout import JudgeCheckout
from nightcrew.judge.reports.report import Unreadable
from nightcrew.model import health
from nightcrew.model.agent_state import Red
from nightcrew.model.component import Component
from nightcrew.model.text import one_line, paragraphs
from nightcrew.store.store import Transaction

_NAMED_TESTS = 50


@dataclass(frozen=True)
class TestRequest:
    names: list[str]
    since: str
    force: bool
    """Unchanged components too."""
    deploy: bool


def test_and_deploy(run: RunContext, wish: TestRequest) -> TestSummary:
    project = run.project
    subject = RevisionUnderTest.find(project, deploy=wish.deploy, warn=run.observer.warn)
    if not subject.off_branch:
        project.sync.start_writing()
    due = _due(run, subject, wish)
    summary = TestSummary(subject.head, unchanged=[name for name in wish.names if name not in due])
    summary.not_recorded = next(filter(None, map(subject.why_not_counted, due)), "")
    try:
        with run.stoppable(), start_worker(run) as worker:
            bench = worker.new_bench("test")
            for name in due:
                worker.begin(name, "Test", name)
                summary.tested.append(_test(run, bench, subject.commit, project.components[name]))
                _set_status(run, subject, summary.tested[-1])
            if counted := [each for each in summary.tested if not subject.why_not_counted(each.component)]:
                _record(run, subject, counted)
            if wish.deploy:
                Deployer(worker, bench, subject, again=wish.force).deploy_all(summary.tested)
    except (NightcrewError, Interrupted) as stop:
        summary.stop = stop
    if not subject.off_branch:
        run.tracker.update()
    return summary


def _due(run: RunContext, subject: RevisionUnderTest, wish: TestRequest) -> list[str]:
    project = run.project
    if wish.since:
        before = fingerprints_since(project, wish.since)
        return [name for name in wish.names if wish.force or before.get(name) != subject.fingerprints[name]]
    state = project.store.state(project.store.last_known_tip())
    deployed = {each.name for each in project.components if each.deploy and wish.deploy and not subject.off_branch}
    return [name for name in wish.names if wish.force or subject.is_due(state, name, deploy=name in deployed)]


def _test(run: RunContext, bench: JudgeCheckout, commit: str, component: Component) -> Tested:
    # Afresh, so that what one component's gates rewrote cannot help the next.
    bench.load(commit)
    if failed := bench.set_up(commit, component):
        return Tested(component.name, [failed])
    tested = Tested(component.name, [bench.run(commit, component, *check) for check in component.checks.items()])
    if component.coverage and any(each.gate == "test" and each.ok for each in tested.runs):
        try:
            tested.coverage = bench.coverage(component)
        except Unreadable as error:
            run.observer.warn(f"The coverage file of {component.name}, {component.coverage}, {error}.")
    return tested


def _set_status(run: RunContext, subject: RevisionUnderTest, tested: Tested) -> None:
    project = run.project
    known_to_forge = in_ci(project.environment.variables) or project.repository.is_pushed(subject.head)
    if known_to_forge and tested.component not in subject.edited and tested.result != "unchecked":
        context = f"nightcrew/{tested.component}"
        run.tracker.ask_in_passing(
            lambda forge: forge.set_status(subject.head, context, tested.headline, ok=not tested.failed),
            f"The commit status of {tested.component} was not set",
        )


def _record(run: RunContext, subject: RevisionUnderTest, results: list[Tested]) -> None:
    def record(transaction: Transaction) -> None:
        for tested in results:
            name, mark = tested.component, subject.mark(tested.component)
            known = transaction.state.of(name).agent_state
            if is_superseded(run.project, transaction.tip.code, name, mark, known.green or known.red):
                continue
            if tested.failed:
                health.turn_red(transaction.state, name, _red(subject, tested))
            elif tested.result == "green":
                health.turn_green(transaction.state, name, mark)

    results_in_words = ", ".join(f"{tested.component} {tested.result}" for tested in results)
    run.project.store.transact(f"test {subject.head[:8]}: {results_in_words}", record)


def _red(subject: RevisionUnderTest, tested: Tested) -> Red:
    return Red(
        **subject.mark(tested.component).model_dump(),
        gate=tested.failed[-1].gate,
        failing=[one_line(name) for name in tested.failing_tests[:_NAMED_TESTS]],
        output=paragraphs(*(run.for_record for run in tested.failed)),
    )
