"""New tests on old code: whether anything shows that the task's own goal was reached."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from nightcrew.judge.change_parts import ChangeParts, names_one_of
from nightcrew.judge.checks import Check, Checks
from nightcrew.judge.gates import GateRun
from nightcrew.judge.judge_checkout import JudgeCheckout
from nightcrew.model.component import Component
from nightcrew.model.task import Task


@dataclass(frozen=True)
class Proof:
    bench: JudgeCheckout
    split: ChangeParts
    checks: Checks

    def of(self, task: Task, home: Component) -> list[str]:
        """The first kind of proof that there is."""
        verify = next((check for check in self.checks.done if check.run.gate == "verify"), None)
        if verify and self.split.changes_code and _failed(self._on_old_code(verify)):
            return [f"verify: {task.verify}"]
        by_tests = [name for check in self.checks.tests for name in self._by_added_tests(check)]
        if by_tests or not task.repair:
            return by_tests
        # A repair's goal is that the gates pass.
        return [f"{gate} of {home.name}" for gate in home.checks if self.checks.base(home, gate).is_red]

    def added_tests(self, check: Check) -> list[str]:
        """Those that pass. Without a report, the files that hold them."""
        if not self.split.tests and not check.run.report:
            return []
        new, base = check.run, self.checks.base(check.component)
        if not (new.report and base.report):
            files = [c for c in self.split.tests if c.new and check.component.holds(c.path)]
            if new.passes is None:
                return [c.path for c in files if c.old is None and new.ok and c.path not in self.split.moved.values()]
            return [c.path for c in files] if not base.is_red and new.passes > (base.passes or 0) else []
        # On a base that did not load, old tests would look new.
        broken = [case.name for case in base.report.cases.values() if case.is_whole_file]
        if base.is_red and not base.report.cases:
            return []
        count = Counter(case.bare_name for case in new.report.cases.values())
        more = count - Counter(case.bare_name for case in base.report.cases.values())
        return [
            key
            for key in new.report.ids("passed")
            if key not in base.report.cases and new.report.cases[key].bare_name in more
            if not any(name.removeprefix("loading ") in key for name in broken)
        ]

    def _by_added_tests(self, check: Check) -> Iterator[str]:
        if not (self.split.tests and self.split.changes_code):
            return
        added = [name for name in self.added_tests(check) if name not in check.flaky]
        if not added or not _failed(old := self._on_old_code(check)):
            return
        if not old.report:
            # With another test changed on purpose, the failure may be that one's.
            named = [path for path in added if any(names_one_of(test, [path]) for test in old.failing_tests)]
            yield from named or ([] if old.failing_tests and self.split.guarded != self.split.tests else added)
            return
        cases, base = old.report.cases, self.checks.base(check.component).report
        known = base.ids("failed") if base else []
        # A test of what does not exist yet keeps its whole file from loading, or from compiling.
        unloaded = not cases or any(cases[key].is_whole_file and key not in known for key in old.report.ids("failed"))
        failed = [key for key in added if key in cases and cases[key].outcome == "failed"]
        yield from failed or [key for key in added if key not in cases and unloaded]

    def _on_old_code(self, check: Check) -> GateRun:
        return self.bench.run(self.split.new_tests_on_old_code, check.component, check.run.gate, check.run.command)


def _failed(run: GateRun) -> bool:
    return not run.ok and run.gate != "setup"
