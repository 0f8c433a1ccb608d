"""Test reports, coverage files, and what a runner's plain output tells."""

import json
from pathlib import Path

import pytest

from nightcrew.judge.reports.console import failing_tests, passes, says_no_tests
from nightcrew.judge.reports.coverage import read_coverage
from nightcrew.judge.reports.read import read_report
from nightcrew.judge.reports.report import Unreadable
from support.repo import SAMPLES

REPORTS = SAMPLES / "reports"
EXPECTED = json.loads((REPORTS / "expected.json").read_text()) if REPORTS.exists() else {}
JUNIT = """<?xml version="1.0" encoding="utf-8"?>
<testsuites tests="99"><testsuite name="cart">
  <testcase classname="test" name="adds"/>
  <testcase classname="test" name="adds"><failure>\x1b[31mno</failure></testcase>
  <testcase classname="test" name="later"><skipped type="todo"/><failure/></testcase>
  <testcase classname="test" name="breaks"><skipped/><error/></testcase>
</testsuite><testcase classname="test" name="/ci/web/x.test.js"><failure/></testcase></testsuites>
"""
LCOV = "TN:\nSF:a.dart\nDA:1,0\nDA:2,3\nDA:3,0\nLF:9\nend_of_record\nSF:a.dart\nDA:1,1,abc\nend_of_record\n"
COBERTURA = """<coverage><packages><package><classes><class filename="a.py">
<methods><method><lines><line number="9" hits="1"/></lines></method></methods>
<lines><line number="1" hits="10"/><line number="2" hits="0"/><line number="3" hits="1"/></lines>
</class></classes></package></packages></coverage>"""


def dart(*more):
    events = [
        {"type": "start", "protocolVersion": "0.1.1"},
        {"type": "suite", "suite": {"id": 0, "path": "/ci/web/test/a_test.dart", "platform": "vm"}},
        {"type": "testStart", "test": {"id": 1, "suiteID": 0, "name": "loading /ci/web/test/a_test.dart"}},
        {"type": "testDone", "testID": 1, "result": "success", "hidden": True},
        {"type": "testStart", "test": {"id": 2, "suiteID": 0, "name": "adds"}},
        {"type": "testDone", "testID": 2, "result": "success"},
        [{"event": "test.startedProcess"}],
    ]
    return "\n".join(map(json.dumps, [*events, *more]))


DONE = {"type": "done", "success": True}


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "report").write_bytes(text.encode())
        return tmp_path / "report"

    return save


@pytest.mark.parametrize("name", EXPECTED)
def test_public_samples_give_their_figures(name):
    expected = {key: value for key, value in EXPECTED[name].items() if key != "format"}
    if "total" in expected:
        assert read_coverage(REPORTS / name)._asdict() == expected
    else:
        report = read_report(REPORTS / name, REPORTS)
        assert (report.figures, report.flaw) == (expected, "")


@pytest.mark.parametrize("saved_as", [str, lambda text: "\ufeff\r\n" + text.replace("\n", "\r\n")])
def test_ids_and_figures(saved, saved_as):
    report = read_report(saved(saved_as(JUNIT)), Path("/ci/web"))
    assert {key: case.outcome for key, case in report.cases.items()} == {
        "cart::adds": "passed",
        "cart::adds #2": "failed",
        "cart::later": "skipped",
        "cart::breaks": "failed",
        "x.test.js": "failed",
    }
    assert read_report(saved(saved_as(dart(DONE))), Path("/ci/web")).ids("passed") == ["test/a_test.dart::adds"]
    assert read_coverage(saved(saved_as(LCOV))) == read_coverage(saved(saved_as(COBERTURA))) == (2, 3)


def test_an_error_after_a_dart_test_ended_fails_it(saved):
    report = read_report(saved(dart({"type": "error", "testID": 1}, DONE)), Path("/ci/web"))
    assert report.ids("failed") == ["test/a_test.dart::loading test/a_test.dart"]


@pytest.mark.parametrize(
    ("text", "flaw"),
    [
        (" \n", "is empty"),
        (JUNIT[:-30], "is cut off"),
        (dart(), "is cut off"),
        (dart(DONE)[:-3], "is cut off"),
        (dart({"type": "done", "success": None}), "is cut off"),
        (dart({"type": "done", "success": False}), "belongs to no test"),
        ("<html/>", "not JUnit"),
        ("all good", "no format"),
        ("<testsuite>" * 5000 + "</testsuite>" * 5000, "nests"),
    ],
    ids=range(9),
)
def test_a_damaged_report_has_a_flaw(saved, text, flaw):
    assert flaw in read_report(saved(text), Path("/ci")).flaw


@pytest.mark.parametrize("text", ["", "hello", LCOV[:-16], "<coverage/>", COBERTURA[:-9]], ids=range(5))
def test_damaged_coverage_gives_no_figure(saved, text):
    with pytest.raises(Unreadable):
        read_coverage(saved(text))


@pytest.mark.parametrize(
    ("line", "names"),
    [
        ("FAILED tests/test_a.py::test_b[x y] - assert 1 == 2", ["tests/test_a.py::test_b[x y]"]),
        ("FAIL: test_b (tests.A.test_b)", ["tests.A.test_b"]),
        ("    --- FAIL: TestAdd/zero (0.00s)", ["TestAdd/zero"]),
        ("test cart::adds ... FAILED", ["cart::adds"]),
        ("not ok 3 - adds up\nnot ok 4 - later # TODO", ["adds up"]),
        ("00:01 +2 ~1 -1: test/a_test.dart: cart adds [E]", ["test/a_test.dart: cart adds"]),
        ("FAIL src/a.test.js\n  ● Console\n  ● cart adds", ["cart adds"]),
        (" FAIL  src/a.test.ts > cart > adds", ["src/a.test.ts > cart > adds"]),
        ("3 passed", []),
    ],
)
def test_failing_tests_are_named_from_plain_output(line, names):
    assert failing_tests(f"start\n{line}\nend") == names


def test_no_tests_needs_both_the_exit_code_and_the_words():
    assert says_no_tests(5, "no tests ran in 0.01s")
    assert not says_no_tests(1, "no tests ran in 0.01s")
    assert not says_no_tests(5, "make: *** Error 5")


def lines(*events):
    return "".join(json.dumps(event) + "\n" for event in events)


GO = lines(
    {"Action": "start", "Package": "shop"},
    {"Action": "run", "Package": "shop", "Test": "TestSize"},
    {"Action": "pass", "Package": "shop", "Test": "TestSize"},
    {"Action": "run", "Package": "shop", "Test": "TestTax"},
    {"Action": "fail", "Package": "shop", "Test": "TestTax"},
    {"Action": "fail", "Package": "shop"},
)
CARGO = """     Running unittests src/lib.rs (target/debug/deps/shop-0123456789abcdef)

running 2 tests
test tests::size ... ok
test tests::tax ... FAILED

test result: FAILED. 1 passed; 1 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.00s
"""
JEST_CASES = [
    {"ancestorTitles": ["deck"], "title": title, "fullName": f"deck {title}", "status": status}
    for title, status in (("size", "passed"), ("tax", "failed"))
]
JEST = lines({"testResults": [{"name": "deck.test.js", "status": "failed", "assertionResults": JEST_CASES}]})


@pytest.mark.parametrize("text", [GO, CARGO, JEST], ids=["go", "cargo", "jest"])
def test_a_runners_own_format_is_read_and_no_part_of_it_passes_for_the_whole(saved, tmp_path, text):
    report = read_report(saved(text.replace("\n", "\r\n")), tmp_path)
    assert not report.flaw
    assert [key.lower()[-3:] for key in report.ids("passed") + report.ids("failed")] == ["ize", "tax"]
    for end in range(text.lower().rindex("tax")):
        assert read_report(saved(text[:end]), tmp_path).flaw, text[:end]


@pytest.mark.parametrize(
    ("output", "count"),
    [
        ("==== 1 failed, 12 passed, 2 skipped in 0.31s ====", 12),
        ("==== 3 skipped in 0.31s ====", 0),
        ("Ran 5 tests in 0.1s\n\nFAILED (failures=1, skipped=2)", 2),
        ("Tests:       1 failed, 7 passed, 8 total", 7),
        ("test result: ok. 2 passed; 0 failed\ntest result: ok. 3 passed; 0 failed", 5),
        ("00:01 +4 ~1: All tests passed!", 4),
        ("all fine", None),
    ],
)
def test_passes_are_counted_from_plain_output(output, count):
    assert passes(output) == count
