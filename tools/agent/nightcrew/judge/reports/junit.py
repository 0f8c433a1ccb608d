"""This module reads JUnit XML. Its totals often disagree with its cases, so only the cases are read."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from nightcrew.judge.reports.files import parse_xml
from nightcrew.judge.reports.junit_messages import message_of
from nightcrew.judge.reports.report import Case, Outcome, Report, Unreadable

_DEEPEST = 100


def read(text: str, folder: str) -> Report:
    """Return the report in an XML text, or raise `Unreadable`. `folder` is where the tests ran."""
    root = parse_xml(text)
    if root.tag not in ("testsuites", "testsuite"):
        raise Unreadable(f"is XML, but not JUnit's: it starts with <{root.tag}>")
    return Report.of(_cases(root, ()), folder)


def _cases(parent: Element, suites: tuple[str, ...]) -> Iterator[Case]:
    """Yield the cases at any depth under `parent`. `suites` holds the names of the suites around it."""
    if len(suites) > _DEEPEST:
        raise Unreadable(f"nests suites more than {_DEEPEST} deep")
    suite_name = parent.get("name", "") if parent.tag == "testsuite" else ""
    suites = (*suites, suite_name)
    for child in parent:
        if child.tag == "testcase":
            name = child.get("name", "")
            failed_to_load = child.find("error[@message='collection failure']") is not None
            # A case that is its own group stands for a whole file.
            group = name if failed_to_load else _group(child, suites)
            outcome = _outcome(child)
            yield Case(group, name, outcome, message_of(child) if outcome == "failed" else "")
        elif child.tag in ("testsuite", "testsuites"):
            yield from _cases(child, suites)


def _group(case: Element, suites: tuple[str, ...]) -> str:
    """Return a case's class, or its file and suites where the class says nothing."""
    classname = case.get("classname", "").strip()
    # Node calls every class "test", and jest-junit repeats the name there.
    if classname not in ("", "test", case.get("name", "").strip()):
        return classname
    return " > ".join(filter(None, (case.get("file"), *suites)))


def _outcome(case: Element) -> Outcome:
    skipped = case.find("skipped")
    failed = any(child.tag in ("failure", "error") for child in case)
    # Node gives a failing todo both marks.
    if skipped is not None and (not failed or skipped.get("type") == "todo"):
        return "skipped"
    return "failed" if failed else "passed"
