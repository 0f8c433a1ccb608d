"""This module runs the old tests on the new code, to learn whether a change passes only because it changed the tests.

Up to three runs of a gate are compared. `base_run` has the old tests on the old code, `old_run` has the old tests on
the new code, and `new_run` is the candidate's own, with the new tests on the new code.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from nightcrew.judge.candidate_gates import AcceptedGate, CandidateGates
from nightcrew.judge.change_parts import ChangeParts, names_one_of
from nightcrew.judge.doubts import Doubt
from nightcrew.judge.excuses import failures
from nightcrew.judge.gates import GateRun
from nightcrew.judge.judge_checkout import JudgeCheckout
from nightcrew.judge.reports.report import Case, Report
from nightcrew.model.text import listed

_SETTINGS_IN_REASON = 3
# unittest reports a test that it could not find or import under this class.
_UNITTEST_NOT_LOADED = "_FailedTest"


@dataclass(frozen=True)
class OldTests:
    """This class tries a candidate that passed its gates against the tests and lint settings of its base."""

    checkout: JudgeCheckout
    parts: ChangeParts
    gates: CandidateGates

    def doubts(self) -> list[Doubt]:
        """Return every doubt about the candidate, running again each gate that the change may have weakened."""
        doubts: list[Doubt] = []
        for accepted in self.gates.accepted:
            doubts += self._doubts_about_gate(accepted)
        doubts += self._doubts_about_deleted_files()
        return doubts

    def _doubts_about_gate(self, accepted: AcceptedGate) -> Iterator[Doubt]:
        if accepted.gate == "test":
            yield from self._doubts_about_tests(accepted)
        elif self._scripts_changed(accepted) or (accepted.gate == "verify" and self.parts.guarded):
            yield from self._doubts_about_lint_or_verify(accepted)
        if accepted.gate == "lint" and self.parts.old_lint_settings:
            yield from self._doubts_about_lint_settings(accepted)

    def _doubts_about_deleted_files(self) -> Iterator[Doubt]:
        """Doubt deleted test files, where neither reports nor counts would show which tests were lost."""
        gone = [change.path for change in self.parts.guarded if change.new is None]
        deleted = [path for path in gone if path not in self.parts.moved]
        test_runs = [accepted.gate_run for accepted in self.gates.tests]
        all_have_reports = bool(test_runs) and all(gate_run.report for gate_run in test_runs)
        if deleted and not all_have_reports and not any(gate_run.passes for gate_run in test_runs):
            yield Doubt("test files were deleted", deleted, fate="was deleted")

    def _doubts_about_lint_settings(self, accepted: AcceptedGate) -> Iterator[Doubt]:
        """Doubt a `lint` that passes only with the linter's settings as the change left them."""
        old_run = accepted.run_on(self.checkout, self.parts.old_lint_on_new_code)
        if old_run.ok or old_run.gate != "lint":
            return
        # Settings that mend a linter which could not even start hide nothing.
        hidden = list(failures(old_run) - failures(accepted.gate_run))
        if hidden or self.gates.on_base(accepted.component, "lint").ok:
            settings = listed(self.parts.old_lint_settings, _SETTINGS_IN_REASON)
            yield Doubt(f"lint of {old_run.component} fails without the change to {settings}", hidden, old_run.quoted)

    def _doubts_about_lint_or_verify(self, accepted: AcceptedGate) -> Iterator[Doubt]:
        """Doubt a `lint` or a `verify` that fails with the scripts and test files of the base."""
        old_run = self._run_with_old_tests(accepted)
        if old_run.ok or accepted.excused:
            return
        # A `verify` often names a test that the task is to add, and fails for the lack of it.
        added_files = [change.path for change in self.parts.guarded if change.old is None]
        loaded = [test for test in old_run.failing_tests if _UNITTEST_NOT_LOADED not in test]
        failing = [test for test in loaded if not names_one_of(test, added_files)]
        if failing or self._scripts_changed(accepted):
            problem = f"{old_run.gate} of {old_run.component} fails with the test files of the base"
            yield Doubt(problem, failing, old_run.quoted)

    def _doubts_about_tests(self, accepted: AcceptedGate) -> Iterator[Doubt]:
        """Doubt a `test` whose old tests fail, are rewritten while they run, or no longer run."""
        component_name = accepted.component.name
        new_run = accepted.gate_run
        if self.parts.guarded:
            old_run = self._run_with_old_tests(accepted)
            if _fails_without_excuse(old_run, accepted):
                # It may be flaky, so it gets a second run, in a fresh checkout.
                self.checkout.load(self.parts.old_tests_on_new_code)
                old_run = self._run_with_old_tests(accepted)
            if _fails_without_excuse(old_run, accepted):
                hidden = _hidden_failures(old_run, new_run)
                problem = f"tests of {component_name} fail as the base had them"
                yield Doubt(problem, hidden, old_run.quoted, fate="fails as the base had it")
                return
            rewritten = self._tests_rewritten_by_code(accepted)
            if rewritten:
                yield Doubt(f"the new code rewrites tests of {component_name} while they run", rewritten)
        else:
            # No guarded test changed, so the candidate's own run was that of the old tests.
            old_run = new_run

        hidden_by_code = self._tests_lost_by_code(accepted, old_run)
        lost = _tests_lost_by_test_changes(old_run, new_run) + hidden_by_code
        if lost:
            fate = "" if hidden_by_code else "was removed, renamed or skipped"
            yield Doubt(f"tests of {component_name} were removed, renamed or skipped", lost, fate=fate)

    def _scripts_changed(self, accepted: AcceptedGate) -> bool:
        """Return whether the change edits or deletes a guarded script that the gate runs."""
        scripts = self.parts.scripts[accepted.component.name, accepted.gate]
        return any(change.old and change.path in scripts for change in self.parts.guarded)

    def _run_with_old_tests(self, accepted: AcceptedGate) -> GateRun:
        return accepted.run_on(self.checkout, self.parts.old_tests_on_new_code)

    def _tests_rewritten_by_code(self, accepted: AcceptedGate) -> list[str]:
        """Return the old test files that were put back for the run that just ended, and that it changed again."""
        put_back = {change.path for change in self.parts.guarded if change.old}
        rewritten = put_back & self._paths_changed_by_gates(self.parts.old_tests_on_new_code)
        if rewritten:
            # A formatter that is part of `test` rewrites them on the base too.
            accepted.run_on(self.checkout, self.parts.work.base)
            rewritten -= self._paths_changed_by_gates(self.parts.work.base)
        return sorted(rewritten)

    def _paths_changed_by_gates(self, commit: str) -> set[str]:
        return {change.path for change in self.checkout.leftovers(commit)}

    def _tests_lost_by_code(self, accepted: AcceptedGate, old_run: GateRun) -> list[str]:
        """Return the tests that run on the base, and not on the new code.

        Both runs had the same test files, so it is the code that keeps such a test from running.
        """
        if not old_run.report and (old_run.passes or not self.gates.baseline.counts_tests(accepted.component)):
            # Without a report, the only loss that can be told is that of every test, from a runner that counts them.
            return []
        base_run = self.gates.on_base(accepted.component)
        exempt = [change for change in self.parts.changes if change.old and self.parts.is_exempt(change.path)]
        if not base_run.report or not old_run.report:
            return ["all of them"] if _lost_every_test(base_run, old_run) and not exempt else []

        # The task may remove the tests of the files in its `may_change_tests`.
        exempt_paths = [change.path for change in exempt]
        exempt_text = self.parts.old_text(exempt)
        lost = []
        for test_id in _no_longer_running(base_run.report, old_run.report):
            bare_name = base_run.report.cases[test_id].bare_name
            if not names_one_of(test_id, exempt_paths) and not _has_word(exempt_text, bare_name):
                lost.append(test_id)
        return lost


def _fails_without_excuse(old_run: GateRun, accepted: AcceptedGate) -> bool:
    """Return whether the old tests fail in any way beyond the failures that the candidate was excused."""
    if not old_run.is_red:
        return False
    if accepted.excused and not failures(accepted.gate_run):
        # No test passes on this base, so the failures were excused by their names alone.
        return not set(old_run.failing_tests) <= set(accepted.gate_run.failing_tests)
    if not accepted.excused or not old_run.report or old_run.report.flaw:
        return True
    if not old_run.report.ids("failed"):
        # No test explains why the gate failed.
        return True
    return bool(_hidden_failures(old_run, accepted.gate_run))


def _hidden_failures(old_run: GateRun, new_run: GateRun) -> list[str]:
    """Return the failures that only the old tests show. A failing test that moved is still shown, by its name."""
    if not old_run.report or not new_run.report:
        return old_run.failing_tests
    old_report = old_run.report
    hidden_names = _failing_names(old_report) - _failing_names(new_run.report)
    still_failing = set(new_run.report.ids("failed"))
    no_longer_failing = [test_id for test_id in old_report.ids("failed") if test_id not in still_failing]
    return [test_id for test_id in no_longer_failing if old_report.cases[test_id].name in hidden_names]


def _failing_names(report: Report) -> Counter[str]:
    return Counter(case.name for case in report.cases.values() if case.outcome == "failed")


def _tests_lost_by_test_changes(old_run: GateRun, new_run: GateRun) -> list[str]:
    """Return the old tests that pass on the new code, and that the change no longer runs."""
    if not old_run.report or not new_run.report:
        before = old_run.passes
        after = new_run.passes or 0
        return [f"{before} passed before, and {after} now"] if before and after < before else []

    new_cases = new_run.report.cases
    fewer_passes = _passing_bare_names(old_run.report) - _passing_bare_names(new_run.report)
    skipped = []
    gone = []
    for test_id in old_run.report.ids("passed"):
        case = old_run.report.cases[test_id]
        if test_id in new_cases:
            if new_cases[test_id].outcome == "skipped":
                skipped.append(test_id)
        elif case.bare_name in fewer_passes and not _was_regrouped(case, old_run.report, new_run.report):
            gone.append(test_id)
    return skipped + gone


def _passing_bare_names(report: Report) -> Counter[str]:
    return Counter(case.bare_name for case in report.cases.values() if case.outcome == "passed")


def _was_regrouped(case: Case, old_report: Report, new_report: Report) -> bool:
    """Return whether a Dart test only moved into a group or out of one.

    Dart joins a test's groups to its name with a space, so a test in another group ends in the same words.
    """
    if ".dart" not in case.group:
        return False
    added = [new_report.cases[test_id] for test_id in new_report.ids("passed") if test_id not in old_report.cases]
    return any(other.name.endswith(f" {case.name}") or case.name.endswith(f" {other.name}") for other in added)


def _lost_every_test(base_run: GateRun, old_run: GateRun) -> bool:
    if old_run.found_no_tests and not base_run.found_no_tests:
        return True
    return bool(base_run.passes) and not old_run.passes


def _no_longer_running(base_report: Report, old_report: Report) -> list[str]:
    """Return the tests that ran on the base, and that are skipped or missing on the new code."""
    if base_report.flaw:
        return []
    running_names = {case.bare_name for case in old_report.cases.values() if case.outcome != "skipped"}
    stopped = []
    for test_id, case in base_report.cases.items():
        if case.outcome == "skipped" or case.is_whole_file:
            continue
        if case.bare_name not in running_names:
            has_stopped = True
        elif test_id in old_report.cases:
            has_stopped = old_report.cases[test_id].outcome == "skipped"
        else:
            # Code may well feed a test fewer parameters, so one that still runs is enough, unless this one failed.
            has_stopped = case.outcome == "failed"
        if has_stopped:
            stopped.append(test_id)
    return stopped


def _has_word(text: str, word: str) -> bool:
    """Return whether `word` is in the text, other than as a part of a longer word."""
    if not text:
        return False
    return re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text) is not None
