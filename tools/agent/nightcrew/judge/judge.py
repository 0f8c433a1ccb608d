"""Deciding whether work may land, cheapest check first."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from nightcrew.judge.baseline import Baseline
from nightcrew.judge.change_parts import ChangeParts
from nightcrew.judge.checks import Checks
from nightcrew.judge.judge_checkout import JudgeCheckout
from nightcrew.judge.old_tests import Doubt, OldTests
from nightcrew.judge.policy import Policy
from nightcrew.judge.proof import Proof
from nightcrew.judge.verdict import Doubted, Parked, Passed, Rejected, Verdict
from nightcrew.model.component import Component, Components
from nightcrew.model.evidence import Evidence, capped
from nightcrew.model.fingerprint import affected_by
from nightcrew.model.task import Status, Task
from nightcrew.model.text import bullets, listed, one_line, paragraphs
from nightcrew.model.work import Work
from nightcrew.store.store import Store


@dataclass(frozen=True)
class Judge:
    store: Store
    components: Components
    policy: Policy
    baseline: Baseline
    bench: JudgeCheckout

    def judge(self, work: Work, task: Task, home: Component, *, approved_by: str = "") -> Verdict:
        """What a person has approved needs only to keep the policy and pass the gates."""
        if work.result.blocked.strip():
            return Parked(work, Status.BLOCKED, one_line(work.result.blocked, 1000))
        return self._judge(work, task, home, approved_by, None)

    def _judge(
        self, work: Work, task: Task, home: Component, approved_by: str, rewritten: Collection[str] | None
    ) -> Verdict:
        """`rewritten` are the paths that only a gate changed. None on the first pass."""
        split = ChangeParts(self.store, self.components, work, task, home)
        paths = {change.path for change in split.changes}
        if not paths.difference(rewritten or ()) and not approved_by:
            return _no_change(work)
        if breaches := self.policy.breaches(work, home, rewritten or ()):
            detail = "\n".join(f"- {breach}. {breach.advice}" for breach in breaches)
            return Rejected(work, "; ".join(map(str, breaches)), detail)
        affected = affected_by(paths, self.components, home)
        checks = Checks(self.baseline, self.bench, split, task, home)
        obstacle = checks.run(affected)
        # Tracked files that a formatter or a package manager changed.
        rewrites = [c for c in checks.leftovers.values() if c.old and c.new and c.path not in self.policy.protection]
        if rewrites and rewritten is None and paths:
            only_theirs = {change.path for change in rewrites} - paths
            return self._judge(self.store.amend(work, rewrites), task, home, approved_by, only_theirs)
        if obstacle:
            return obstacle
        if not approved_by and (doubts := OldTests(self.bench, split, checks).doubts()):
            return _doubted(split, doubts)
        evidence = _evidence(Proof(self.bench, split, checks), task, home, approved_by)
        touched = [self.components[name] for name in sorted({home.name} | self.components.touched(paths))]
        if not approved_by and (
            weak := _untested(work, checks, evidence, task, home) or _unproven(work, evidence, touched)
        ):
            return weak
        self.baseline.learn(work.commit, (check.run for check in checks.done))
        return Passed(work, evidence, [component.name for component in affected])


def _no_change(work: Work) -> Verdict:
    work = replace(work, commit=work.base)
    if said := one_line(work.result.already_done, 1000):
        return Parked(work, Status.NEEDS_REVIEW, f"the agent changed nothing, and says it is already done: {said}")
    advice = "Make the change in the files. If none is needed, answer `already_done`; if you cannot, `blocked`."
    return Rejected(work, "no change was made", advice)


def _doubted(split: ChangeParts, doubts: list[Doubt]) -> Doubted:
    changed = f"Changed test files: {listed((c.path for c in split.guarded), 30)}." if split.guarded else ""
    details = (paragraphs(f"{doubt.what}:\n{bullets(doubt.names, 30)}".strip(), doubt.output) for doubt in doubts)
    advice = (
        "Existing tests must keep running and passing as they were written. Put them back, and mend the code. "
        "If the task really changes what they should expect, leave your change as it is and say why in `summary`: "
        "a person will then review it."
    )
    return Doubted(split.work, "tests", "; ".join(map(str, doubts)), paragraphs(changed, *details), advice)


def _evidence(proof: Proof, task: Task, home: Component, approved_by: str) -> Evidence:
    checks, commit = proof.checks, proof.split.work.commit
    shown = [] if approved_by else proof.of(task, home)
    counts = [check.run.passes + len(check.excused) for check in checks.tests if check.run.passes is not None]
    return Evidence(
        grade="approved" if approved_by else "proven" if shown else "checked",
        commit=commit,
        checked_commit=commit,
        gates=checks.results,
        proof=capped(shown),
        tests_run=sum(counts) if counts else None,
        tests_added=capped(name for check in checks.tests for name in proof.added_tests(check)),
        excused=capped(one_line(name, 300) for check in checks.done for name in check.excused),
        flaky=capped(name for check in checks.done for name in check.flaky),
        approved_by=approved_by,
    )


def _untested(work: Work, checks: Checks, evidence: Evidence, task: Task, home: Component) -> Rejected | None:
    own = [check for check in checks.tests if check.component == home]
    untested = any(check.outcome == "no_tests" or check.run.passes == 0 for check in own)
    if untested and not (task.verify or evidence.tests_added):
        advice = "No test passes here yet, so nothing has checked your change. Add a test of it that passes."
        return Rejected(work, f"{home.name} has no passing test", advice)
    return None


def _unproven(work: Work, evidence: Evidence, touched: list[Component]) -> Doubted | None:
    strict = [each.name for each in touched if each.require_evidence == "proven"]
    if strict and evidence.grade != "proven":
        reason = f'the gates pass, but nothing proves the task, and {listed(strict)} has require_evidence = "proven"'
        detail = "Neither a `verify` nor a test that the change adds fails on the old code."
        return Doubted(work, "proof", reason, detail, "Add a test that fails without your change and passes with it.")
    return None
