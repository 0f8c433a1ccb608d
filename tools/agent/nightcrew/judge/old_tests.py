"""Old tests on new code: whether a change passes only because of what it did to the tests."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from nightcrew.judge.change_parts import ChangeParts, names_one_of
from nightcrew.judge.checks import Check, Checks
from nightcrew.judge.excuses import failures
from nightcrew.judge.gates import GateRun
from nightcrew.judge.judge_checkout import JudgeCheckout
from nightcrew.judge.reports.report import Case, Report
from nightcrew.model.text import listed


@dataclass(frozen=True)
class Doubt:
    what: str
    names: list[str]
    output: str = ""

    def __str__(self) -> str:
        return f"{self.what}: {listed(self.names, 5)}" if self.names else self.what


@dataclass(frozen=True)
class OldTests:
    bench: JudgeCheckout
    split: ChangeParts
    checks: Checks

    def doubts(self) -> list[Doubt]:
        found = [doubt for check in self.checks.done for doubt in self._about(check)]
        # With a report for every test, what was lost is known by name.
        named = self.checks.tests and all(check.run.report for check in self.checks.tests)
        deleted = [c.path for c in self.split.guarded if c.new is None and c.path not in self.split.moved]
        if deleted and not named and not any(check.run.passes for check in self.checks.tests):
            found.append(Doubt("test files were deleted", deleted))
        return found

    def _about(self, check: Check) -> Iterator[Doubt]:
        if check.run.gate == "test":
            yield from self._about_test(check)
        elif self._scripts_changed(check) or (check.run.gate == "verify" and self.split.guarded):
            yield from self._about_other(check)
        if check.run.gate == "lint" and self.split.old_lint_settings:
            yield from self._about_lint_settings(check)

    def _about_lint_settings(self, check: Check) -> Iterator[Doubt]:
        old = self.bench.run(self.split.old_lint_on_new_code, check.component, "lint", check.run.command)
        if old.ok or old.gate != "lint":
            return
        # Settings that mend a linter which could not even start hide nothing.
        hidden = list(failures(old) - failures(check.run))
        if hidden or self.checks.base(check.component, "lint").ok:
            changed = listed(self.split.old_lint_settings, 3)
            yield Doubt(f"lint of {old.component} fails without the change to {changed}", hidden, old.quoted)

    def _about_test(self, check: Check) -> Iterator[Doubt]:
        new, name = check.run, check.component.name
        old = self._with_old_tests(check) if self.split.guarded else new
        if self._fails(old, check):
            self.bench.load(self.split.old_tests_on_new_code)
            old = self._with_old_tests(check)
        if self._fails(old, check):
            yield Doubt(f"tests of {name} fail as the base had them", _hidden(old, new), old.quoted)
            return
        if old is not new and (rewritten := self._rewritten_by_code(check)):
            yield Doubt(f"the new code rewrites tests of {name} while they run", rewritten)
        if lost := _lost(old, new) + self._lost_by_code(check, old):
            yield Doubt(f"tests of {name} were removed, renamed or skipped", lost)

    def _about_other(self, check: Check) -> Iterator[Doubt]:
        old = self._with_old_tests(check)
        # A `verify` often names a test that the task is to add, and fails for the lack of it.
        added = [change.path for change in self.split.guarded if change.old is None]
        failing = [each for each in old.failing_tests if not names_one_of(each, added) and "_FailedTest" not in each]
        if not old.ok and not check.excused and (failing or self._scripts_changed(check)):
            yield Doubt(f"{old.gate} of {old.component} fails with the test files of the base", failing, old.quoted)

    def _scripts_changed(self, check: Check) -> bool:
        scripts = self.split.scripts[check.component.name, check.run.gate]
        return any(change.old and change.path in scripts for change in self.split.guarded)

    def _with_old_tests(self, check: Check) -> GateRun:
        return self.bench.run(self.split.old_tests_on_new_code, check.component, check.run.gate, check.run.command)

    def _fails(self, old: GateRun, check: Check) -> bool:
        if old is check.run or not old.is_red:
            return False
        if not check.excused or not old.report or old.report.flaw:
            return True
        return bool(_hidden(old, check.run)) or not old.report.ids("failed")

    def _rewritten_by_code(self, check: Check) -> list[str]:
        """A formatter that is part of `test` rewrites them on the base too."""
        guarded, base = {change.path for change in self.split.guarded if change.old}, self.split.work.base
        rewritten = guarded & {change.path for change in self.bench.leftovers(self.split.old_tests_on_new_code)}
        if rewritten:
            self.bench.run(base, check.component, "test", check.run.command)
            rewritten -= {change.path for change in self.bench.leftovers(base)}
        return sorted(rewritten)

    def _lost_by_code(self, check: Check, old: GateRun) -> list[str]:
        """The same tests ran on both, so it is the code that keeps one from running."""
        if not old.report and (old.passes or not self.checks.baseline.counts_tests(check.component)):
            return []
        base = self.checks.base(check.component)
        exempt = [c for c in self.split.changes if c.old and self.split.is_exempt(c.path)]
        if not (base.report and old.report):
            emptied = (old.found_no_tests and not base.found_no_tests) or (base.passes and not old.passes)
            return ["all of them"] if emptied and not exempt else []
        # Code may well feed a test fewer parameters, so one that still runs is enough, unless this one failed.
        running = {case.bare_name for case in old.report.cases.values() if case.outcome != "skipped"}
        paths, text = [change.path for change in exempt], self.split.old_text(exempt)
        return [
            key
            for key, case in base.report.cases.items()
            if case.outcome != "skipped" and not case.is_whole_file and not base.report.flaw
            if case.bare_name not in running
            or (old.report.cases[key].outcome == "skipped" if key in old.report.cases else case.outcome == "failed")
            if not (
                names_one_of(key, paths) or (text and re.search(rf"(?<!\w){re.escape(case.bare_name)}(?!\w)", text))
            )
        ]


def _hidden(old: GateRun, new: GateRun) -> list[str]:
    """Failures that only the old tests show."""
    if not (old.report and new.report):
        return old.failing_tests
    still = Counter(new.report.cases[key].name for key in new.report.ids("failed"))
    failed = Counter(old.report.cases[key].name for key in old.report.ids("failed"))
    shown = set(new.report.ids("failed"))
    return [
        key for key in old.report.ids("failed") if key not in shown and old.report.cases[key].name in failed - still
    ]


def _lost(old: GateRun, new: GateRun) -> list[str]:
    """Tests that pass on the new code, and that the change no longer runs."""
    if not (old.report and new.report):
        before, after = old.passes, new.passes or 0
        return [f"{before} passed before, and {after} now"] if before and after < before else []
    fewer, now = _passes(old.report) - _passes(new.report), new.report.cases
    passed = {key: case for key, case in old.report.cases.items() if case.outcome == "passed"}
    skipped = [key for key in passed if key in now and now[key].outcome == "skipped"]
    gone = [key for key, case in passed.items() if case.bare_name in fewer and key not in now]
    return skipped + [key for key in gone if not _regrouped(passed[key], old.report, new.report)]


def _passes(report: Report) -> Counter[str]:
    return Counter(case.bare_name for case in report.cases.values() if case.outcome == "passed")


def _regrouped(case: Case, old: Report, new: Report) -> bool:
    """Dart joins a test's groups to its name with a space, so a test in another group ends in the same words."""
    if ".dart" not in case.group:
        return False
    added = (each.name for key, each in new.cases.items() if key not in old.cases and each.outcome == "passed")
    return any(name.endswith(f" {case.name}") or case.name.endswith(f" {name}") for name in added)
