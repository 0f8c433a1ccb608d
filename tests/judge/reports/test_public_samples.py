"""An extra, for a clone that has other projects' reports beside it."""

import json

import pytest

from nightcrew.judge.reports.coverage import read_coverage
from nightcrew.judge.reports.read import read_report
from support.repo import SAMPLES

REPORTS = SAMPLES / "reports"
EXPECTED = json.loads((REPORTS / "expected.json").read_text()) if REPORTS.exists() else {}


def figures_of(name):
    return {key: value for key, value in EXPECTED[name].items() if key != "format"}


@pytest.mark.parametrize("name", [name for name in EXPECTED if "total" not in EXPECTED[name]])
def test_a_public_report_gives_its_figures(name):
    report = read_report(REPORTS / name, REPORTS)

    assert report.figures == figures_of(name)
    assert report.flaw == ""


@pytest.mark.parametrize("name", [name for name in EXPECTED if "total" in EXPECTED[name]])
def test_a_public_coverage_file_gives_its_figures(name):
    assert read_coverage(REPORTS / name)._asdict() == figures_of(name)
