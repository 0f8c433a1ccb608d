"""The judge decides whether work may land. It takes its steps in order of cost, the cheapest first."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from nightcrew.judge.baseline import Baseline
from nightcrew.judge.candidate_gates import CandidateGates
from nightcrew.judge.change_parts import ChangeParts
from nightcrew.judge.doubts import verdict_on_doubts
from nightcrew.judge.judge_checkout import JudgeCheckout
from nightcrew.judge.old_tests import OldTests
from nightcrew.judge.policy import Breach, Policy
from nightcrew.judge.proof import Proof
from nightcrew.judge.verdict import Doubted, Parked, Passed, Rejected, Verdict
from nightcrew.model.component import Component, Components
from nightcrew.model.evidence import Evidence, Grade, capped
from nightcrew.model.fingerprint import affected_by
from nightcrew.model.task import Status, Task
from nightcrew.model.text import listed, one_line
from nightcrew.model.work import Work
from nightcrew.store.store import Store
from nightcrew.system.git.trees import Change

_LONGEST_ANSWER = 1000
_LONGEST_TEST_NAME = 300


@dataclass(frozen=True)
class Judge:
    """A judge gives verdicts on work, which it tries out in a clean checkout of its own."""

    store: Store
    components: Components
    policy: Policy
    baseline: Baseline
    checkout: JudgeCheckout

    def judge(self, work: Work, task: Task, home: Component, *, approved_by: str = "") -> Verdict:
        """Return the verdict on the work that was done for a task. `home` is the task's component.

        What a person has approved needs only to keep the policy and pass the gates.
        """
        if work.is_blocked:
            return Parked(work, Status.BLOCKED, one_line(work.result.blocked, _LONGEST_ANSWER))
        if work.objections:
            return _verdict_on_objections(work)
        self.checkout.base = work.base
        return self._judge(work, task, home, approved_by, rewritten=(), is_first_pass=True)

    def _judge(
        self, work: Work, task: Task, home: Component, approved_by: str, rewritten: Collection[str], is_first_pass: bool
    ) -> Verdict:
        """Take the work through every step once. `rewritten` are the paths that a gate changed, and not the agent."""
        parts = ChangeParts(self.store, self.components, work, task, home)
        paths = {change.path for change in parts.changes}

        # 1. There is a change.
        if not paths.difference(rewritten) and not approved_by:
            return _verdict_on_no_change(work)

        # 2. It keeps the policy.
        breaches = self.policy.breaches(work, home, rewritten)
        if breaches:
            return _verdict_on_breaches(work, breaches)

        # 3. It passes the gates. What they rewrite joins the work, which is then judged once more.
        affected = affected_by(paths, self.components, home)
        gates = CandidateGates(self.baseline, self.checkout, parts, task, home)
        obstacle = gates.run(affected)
        rewrites = self._rewrites(gates)
        if rewrites and is_first_pass and paths:
            amended = self.store.amend(work, rewrites)
            rewritten = {change.path for change in rewrites} - paths
            return self._judge(amended, task, home, approved_by, rewritten, is_first_pass=False)
        if obstacle:
            return obstacle

        # 4. The old tests pass on the new code.
        if not approved_by:
            doubts = OldTests(self.checkout, parts, gates).doubts()
            if doubts:
                return verdict_on_doubts(parts, doubts)

        # 5. The evidence is strong enough. It is proof if a test fails on the old code and passes on the new.
        evidence = _gather_evidence(Proof(self.checkout, parts, gates), task, home, approved_by)
        if not approved_by:
            touched = [self.components[name] for name in sorted({home.name} | self.components.touched(paths))]
            too_weak = _reject_untested(work, gates, evidence, task, home) or _doubt_unproven(work, evidence, touched)
            if too_weak:
                return too_weak

        self.baseline.learn(work.commit, (accepted.gate_run for accepted in gates.accepted))
        return Passed(work, evidence, [component.name for component in affected])

    def _rewrites(self, gates: CandidateGates) -> list[Change]:
        """Return the edits that a gate, such as a formatter or a package manager, made to tracked files."""
        edits = [change for change in gates.leftovers.values() if change.old and change.new]
        return [change for change in edits if change.path not in self.policy.protection]


def _verdict_on_objections(work: Work) -> Rejected:
    reason = "; ".join(objection.problem for objection in work.objections)
    detail = "\n".join(f"- {objection.problem}. {objection.advice}" for objection in work.objections)
    return Rejected(work, reason, detail)


def _verdict_on_no_change(work: Work) -> Parked | Rejected:
    work = replace(work, commit=work.base)
    answer = one_line(work.result.already_done, _LONGEST_ANSWER)
    if answer:
        return Parked(work, Status.NEEDS_REVIEW, f"the agent changed nothing, and says it is already done: {answer}")
    advice = "Make the change in the files. If none is needed, answer `already_done`; if you cannot, `blocked`."
    return Rejected(work, "no change was made", advice)


def _verdict_on_breaches(work: Work, breaches: list[Breach]) -> Rejected:
    reason = "; ".join(map(str, breaches))
    detail = "\n".join(f"- {breach}. {breach.advice}" for breach in breaches)
    return Rejected(work, reason, detail)


def _gather_evidence(proof: Proof, task: Task, home: Component, approved_by: str) -> Evidence:
    """Look for proof, unless a person approved the work, and record it with all that the gates showed."""
    gates = proof.gates
    commit = proof.parts.work.commit
    proofs = [] if approved_by else proof.find(task, home)
    added_tests = [name for accepted in gates.tests for name in proof.added_tests(accepted)]
    excused = [name for accepted in gates.accepted for name in accepted.excused]
    flaky = [name for accepted in gates.accepted for name in accepted.flaky]
    return Evidence(
        grade=_grade(proofs, approved_by),
        commit=commit,
        checked_commit=commit,
        gates=gates.results,
        proof=capped(proofs),
        tests_run=_count_tests_run(gates),
        tests_added=capped(added_tests),
        excused=capped(one_line(name, _LONGEST_TEST_NAME) for name in excused),
        flaky=capped(flaky),
        approved_by=approved_by,
    )


def _grade(proofs: list[str], approved_by: str) -> Grade:
    if approved_by:
        return "approved"
    return "proven" if proofs else "checked"


def _count_tests_run(gates: CandidateGates) -> int | None:
    """Count the tests that passed or were excused. Return None if no runner gave a count."""
    counts = []
    for accepted in gates.tests:
        passes = accepted.gate_run.passes
        if passes is not None:
            counts.append(passes + len(accepted.excused))
    return sum(counts) if counts else None


def _reject_untested(
    work: Work, gates: CandidateGates, evidence: Evidence, task: Task, home: Component
) -> Rejected | None:
    """Reject the work if no test of the task's component passes, and nothing else has checked it."""
    own_tests = [accepted for accepted in gates.tests if accepted.component == home]
    none_passes = any(accepted.outcome == "no_tests" or accepted.gate_run.passes == 0 for accepted in own_tests)
    if none_passes and not task.verify and not evidence.tests_added:
        advice = "No test passes here yet, so nothing has checked your change. Add a test of it that passes."
        return Rejected(work, f"{home.name} has no passing test", advice)
    return None


def _doubt_unproven(work: Work, evidence: Evidence, touched: list[Component]) -> Doubted | None:
    """Doubt the work if it has no proof, and a component that it touches requires one."""
    strict = [component.name for component in touched if component.require_evidence == "proven"]
    if strict and evidence.grade != "proven":
        reason = f'the gates pass, but nothing proves the task, and {listed(strict)} has require_evidence = "proven"'
        detail = "Neither a `verify` nor a test that the change adds fails on the old code."
        return Doubted(work, "proof", reason, detail, "Add a test that fails without your change and passes with it.")
    return None
