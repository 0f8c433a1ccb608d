"""This module finds the tests that a change adds."""

from collections import Counter

from nightcrew.judge.candidate_gates import AcceptedGate, CandidateGates
from nightcrew.judge.change_parts import ChangeParts
from nightcrew.judge.gates import GateRun
from nightcrew.judge.reports.report import Report


def added_tests(parts: ChangeParts, gates: CandidateGates, accepted: AcceptedGate) -> list[str]:
    """Return the tests that the change adds and that pass. Without a report, return the files that hold them."""
    new_run = accepted.gate_run
    if not parts.tests and not new_run.report:
        return []
    base_run = gates.on_base(accepted.component)
    if not new_run.report or not base_run.report:
        return _files_with_added_tests(parts, accepted, base_run)
    if base_run.is_red and not base_run.report.cases:
        # On a base that did not load, old tests would look new.
        return []
    return _added_passing_tests(new_run.report, base_run.report)


def more_frequent_names(report: Report, base_report: Report) -> Counter[str]:
    """Return the bare names that more tests have than on the base. A test that was only moved adds to none."""
    bare_names = Counter(case.bare_name for case in report.cases.values())
    return bare_names - Counter(case.bare_name for case in base_report.cases.values())


def _files_with_added_tests(parts: ChangeParts, accepted: AcceptedGate, base_run: GateRun) -> list[str]:
    """Return the changed test files if more tests pass than on the base, or the new ones if nothing is counted."""
    new_run = accepted.gate_run
    written = [change for change in parts.tests if change.new and accepted.component.holds(change.path)]
    if new_run.passes is None:
        if not new_run.ok:
            return []
        added = [change.path for change in written if change.old is None]
        return [path for path in added if path not in parts.moved.values()]
    if not base_run.is_red and new_run.passes > (base_run.passes or 0):
        return [change.path for change in written]
    return []


def _added_passing_tests(report: Report, base_report: Report) -> list[str]:
    """Return the passing tests that the base lacks, leaving out those that were only moved."""
    more_frequent = more_frequent_names(report, base_report)
    # The old tests of a file that did not load on the base would look new.
    unloaded_files = [case.name.removeprefix("loading ") for case in base_report.cases.values() if case.is_whole_file]

    added = []
    for test_id in report.ids("passed"):
        is_new = test_id not in base_report.cases and report.cases[test_id].bare_name in more_frequent
        if is_new and not any(file in test_id for file in unloaded_files):
            added.append(test_id)
    return added
