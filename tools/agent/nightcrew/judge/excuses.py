"""Comparing a failed gate with the base's, failure by failure."""

from collections import Counter
from collections.abc import Collection, Mapping

from nightcrew.judge.change_parts import ChangeParts, names_one_of
from nightcrew.judge.gates import GateRun
from nightcrew.judge.reports import console
from nightcrew.judge.reports.findings import findings
from nightcrew.judge.reports.report import Case
from nightcrew.model.component import Component


def failures(run: GateRun) -> Counter[str]:
    """Empty unless they are the whole reason why the gate failed."""
    if run.exit_code is None or run.gate not in ("lint", "test"):
        return Counter()
    if run.gate == "lint":
        return findings(run.whole_output)
    # A runner that stopped at a failure says nothing of the tests behind it.
    whole = run.report and not run.report.flaw and not console.stopped_early(run.output)
    return Counter(run.report.ids("failed") if run.report and whole else ())


def new_failures(run: GateRun, base: GateRun, component: Component, split: ChangeParts) -> list[str] | None:
    """Those that the base lacks. None if the two cannot be compared."""
    found, known = failures(run), failures(base)
    if not found or not known:
        return None
    if not (run.report and base.report):
        new = list(found - _after_moves(known, split.moved, component.prefix))
    else:
        cases, changed = run.report.cases, [change.path for change in split.tests]
        # A failing test keeps its excuse when it moves, and so does a file that does not load.
        was = base.report.cases
        gone = Counter(_identity(key, was[key], split.moved) for key in known if key not in cases)
        come = Counter(_identity(key, cases[key], split.moved.values()) for key in found if key not in was)
        new = [
            key
            for key in found
            if key not in known and (key in was or _identity(key, cases[key], split.moved.values()) in come - gone)
        ]
        # Tests that were added to a file that does not load have never run.
        new += [key for key in found if key in known and cases[key].is_whole_file and names_one_of(key, changed)]
    return new if new or run.exit_code == base.exit_code else None


def _identity(key: str, case: Case, moved: Collection[str]) -> str:
    return "a moved file" if case.is_whole_file and names_one_of(key, moved) else case.name


def _after_moves(known: Counter[str], moved: Mapping[str, str], prefix: str) -> Counter[str]:
    """Linters name files from the component's folder."""
    paths = {old.removeprefix(prefix): new.removeprefix(prefix) for old, new in moved.items()}
    renamed = Counter[str]()
    for finding, count in known.items():
        old = next((path for path in paths if path in finding), "")
        renamed[finding.replace(old, paths[old]) if old else finding] += count
    return renamed
