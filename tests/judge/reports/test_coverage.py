"""LCOV and Cobertura files give the lines that are covered."""

import pytest

from nightcrew.judge.reports.coverage import Coverage, read_coverage
from nightcrew.judge.reports.report import Unreadable
from support.fixtures import FIXTURES, as_windows_saves_it

# The file is listed twice, and its stated total is wrong.
LCOV = "TN:\nSF:a.dart\nDA:1,0\nDA:2,3\nDA:3,0\nLF:9\nend_of_record\nSF:a.dart\nDA:1,1,abc\nend_of_record\n"
# A method's lines are not the file's.
COBERTURA = """<coverage><packages><package><classes><class filename="a.py">
<methods><method><lines><line number="9" hits="1"/></lines></method></methods>
<lines><line number="1" hits="10"/><line number="2" hits="0"/><line number="3" hits="1"/></lines>
</class></classes></package></packages></coverage>"""
DAMAGED = {
    "empty": "",
    "prose": "hello",
    "half of LCOV": LCOV[:-16],
    "no lines": "<coverage/>",
    "half of Cobertura": COBERTURA[:-9],
}


@pytest.mark.parametrize("name", ["jest.lcov", "jest.cobertura.xml"])
def test_both_formats_give_the_same_lines_for_one_run(name):
    assert read_coverage(FIXTURES / "reports" / name) == Coverage(covered=2, total=3)


@pytest.mark.parametrize("saved_as", [str, as_windows_saves_it])
@pytest.mark.parametrize("text", [LCOV, COBERTURA], ids=["lcov", "cobertura"])
def test_each_line_counts_once(saved, text, saved_as):
    assert read_coverage(saved(saved_as(text))) == Coverage(covered=2, total=3)


def test_the_percentage_is_rounded_down():
    assert str(Coverage(covered=9999, total=10_000)) == "99.9% (9,999 of 10,000 lines)"


@pytest.mark.parametrize("damage", DAMAGED)
def test_damaged_coverage_gives_no_figure(saved, damage):
    with pytest.raises(Unreadable):
        read_coverage(saved(DAMAGED[damage]))
