"""This module runs the new tests on the old code, to learn whether anything shows that the task's goal was reached."""

from collections import Counter
from dataclasses import dataclass

from nightcrew.judge.candidate_gates import AcceptedGate, CandidateGates
from nightcrew.judge.change_parts import ChangeParts, names_one_of
from nightcrew.judge.gates import GateRun
from nightcrew.judge.judge_checkout import JudgeCheckout
from nightcrew.judge.reports.report import Report
from nightcrew.model.component import Component
from nightcrew.model.task import Task


@dataclass(frozen=True)
class Proof:
    """A proof is a test or a command that passes on the new code and fails on the old. This class looks for one."""

    checkout: JudgeCheckout
    parts: ChangeParts
    gates: CandidateGates

    def find(self, task: Task, home: Component) -> list[str]:
        """Name the proofs of the first kind that there is: `verify`, added tests, or the gates that a repair mended.

        `home` is the task's component.
        """
        if self._verify_fails_on_old_code():
            return [f"verify: {task.verify}"]
        proving_tests = [name for accepted in self.gates.tests for name in self._proving_tests(accepted)]
        if proving_tests:
            return proving_tests
        if task.repair:
            # A repair's goal is that the gates pass.
            return [f"{gate} of {home.name}" for gate in home.gates if self.gates.on_base(home, gate).is_red]
        return []

    def added_tests(self, accepted: AcceptedGate) -> list[str]:
        """Return the tests that the change adds and that pass. Without a report, return the files that hold them."""
        new_run = accepted.gate_run
        if not self.parts.tests and not new_run.report:
            return []
        base_run = self.gates.on_base(accepted.component)
        if not new_run.report or not base_run.report:
            return self._files_with_added_tests(accepted, base_run)
        if base_run.is_red and not base_run.report.cases:
            # On a base that did not load, old tests would look new.
            return []
        return _added_passing_tests(new_run.report, base_run.report)

    def _files_with_added_tests(self, accepted: AcceptedGate, base_run: GateRun) -> list[str]:
        """Return the changed test files if more tests pass than on the base, or the new ones if nothing is counted."""
        new_run = accepted.gate_run
        written = [change for change in self.parts.tests if change.new and accepted.component.holds(change.path)]
        if new_run.passes is None:
            if not new_run.ok:
                return []
            added = [change.path for change in written if change.old is None]
            return [path for path in added if path not in self.parts.moved.values()]
        if not base_run.is_red and new_run.passes > (base_run.passes or 0):
            return [change.path for change in written]
        return []

    def _verify_fails_on_old_code(self) -> bool:
        verify = next((accepted for accepted in self.gates.accepted if accepted.gate == "verify"), None)
        if not verify or not self.parts.changes_code:
            return False
        return _failed_after_setup(verify.run_on(self.checkout, self.parts.new_tests_on_old_code))

    def _proving_tests(self, accepted: AcceptedGate) -> list[str]:
        """Return the added tests of one `test` gate that fail on the old code."""
        if not self.parts.tests or not self.parts.changes_code:
            return []
        added = [name for name in self.added_tests(accepted) if name not in accepted.flaky]
        if not added:
            return []
        old_run = accepted.run_on(self.checkout, self.parts.new_tests_on_old_code)
        if not _failed_after_setup(old_run):
            return []
        if not old_run.report:
            return self._failing_by_output(added, old_run)
        return _failing_by_report(added, old_run.report, self.gates.on_base(accepted.component).report)

    def _failing_by_output(self, added_files: list[str], old_run: GateRun) -> list[str]:
        """Return the files with added tests that explain a failed run, which has only its output to go by."""
        failing_tests = old_run.failing_tests
        named = [path for path in added_files if any(names_one_of(test, [path]) for test in failing_tests)]
        if named:
            return named
        changes_exempt_tests = self.parts.guarded != self.parts.tests
        if failing_tests and changes_exempt_tests:
            # With another test changed on purpose, the failure may be that one's.
            return []
        return added_files


def _failed_after_setup(gate_run: GateRun) -> bool:
    """Return whether the gate itself failed. A `setup` that failed before it proves nothing."""
    return not gate_run.ok and gate_run.gate != "setup"


def _added_passing_tests(report: Report, base_report: Report) -> list[str]:
    """Return the passing tests that the base lacks, leaving out those that were only moved."""
    bare_names = Counter(case.bare_name for case in report.cases.values())
    base_bare_names = Counter(case.bare_name for case in base_report.cases.values())
    more_frequent = bare_names - base_bare_names
    # The old tests of a file that did not load on the base would look new.
    unloaded_files = [case.name.removeprefix("loading ") for case in base_report.cases.values() if case.is_whole_file]

    added = []
    for test_id in report.ids("passed"):
        is_new = test_id not in base_report.cases and report.cases[test_id].bare_name in more_frequent
        if is_new and not any(file in test_id for file in unloaded_files):
            added.append(test_id)
    return added


def _failing_by_report(added: list[str], old_report: Report, base_report: Report | None) -> list[str]:
    """Return the added tests that fail in the report of the old code, or else those that could not even load there."""
    cases = old_report.cases
    failed = [test_id for test_id in added if test_id in cases and cases[test_id].outcome == "failed"]
    if failed:
        return failed
    # A test of what does not exist yet keeps its whole file from loading, or from compiling.
    known_failures = base_report.ids("failed") if base_report else []
    new_failures = [test_id for test_id in old_report.ids("failed") if test_id not in known_failures]
    if not cases or any(cases[test_id].is_whole_file for test_id in new_failures):
        return [test_id for test_id in added if test_id not in cases]
    return []
