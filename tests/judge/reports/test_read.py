"""Each runner's report gives the id and the outcome of every test."""

import json
from pathlib import Path

import pytest

from nightcrew.judge.reports.read import read_report
from nightcrew.judge.reports.report import Case
from support.fixtures import FIXTURES, as_windows_saves_it

REPORTS = FIXTURES / "reports"
FOLDER = Path("/ci/shop")
OUTCOMES = {
    "pytest.xml": {
        "test_broken": "failed",
        "test_cart.TestCart::test_adds[1]": "passed",
        "test_cart.TestCart::test_adds[2]": "passed",
        "test_cart::test_rounds": "failed",
        "test_cart::test_refunds": "skipped",
    },
    "node.xml": {
        "broken.test.js": "failed",
        "cart::adds": "passed",
        "cart::rounds": "failed",
        "cart::refunds": "skipped",
    },
    "vitest.xml": {
        "broken.test.js": "failed",
        "cart.test.js::cart > adds": "passed",
        "cart.test.js::cart > rounds": "failed",
        "cart.test.js::cart > refunds": "skipped",
    },
    "jest.json": {
        "broken.test.js": "failed",
        "cart.test.js::cart > adds": "passed",
        "cart.test.js::cart > rounds": "failed",
        "cart.test.js::cart > refunds": "skipped",
    },
    "jest-junit.xml": {
        "cart.test.js > cart::cart adds": "passed",
        "cart.test.js > cart::cart rounds": "failed",
        "cart.test.js > cart::refunds": "skipped",
    },
    "go.jsonl": {
        "shop/broken": "failed",
        "shop/cart::TestAdds": "passed",
        "shop/cart::TestAdds/two": "passed",
        "shop/cart::TestRounds": "failed",
        "shop/cart::TestRefunds": "skipped",
    },
    "gotestsum.xml": {
        "shop/broken::TestMain": "failed",
        "shop/cart::TestAdds": "passed",
        "shop/cart::TestAdds/two": "passed",
        "shop/cart::TestRounds": "failed",
    },
    "cargo.txt": {
        "shop src/lib.rs::cart::adds": "passed",
        "shop src/lib.rs::cart::refuses": "passed",
        "shop src/lib.rs::cart::rounds": "failed",
        "shop src/lib.rs::cart::refunds": "skipped",
        "shop doc-tests::src/lib.rs - total": "passed",
    },
    "nextest.xml": {
        "shop::cart::adds": "passed",
        "shop::cart::rounds": "failed",
    },
    "dart.jsonl": {
        "test/broken_test.dart::loading test/broken_test.dart": "failed",
        "test/cart_test.dart::cart adds": "passed",
        "test/cart_test.dart::cart rounds": "failed",
        "test/cart_test.dart::cart refunds": "skipped",
    },
    "flutter.jsonl": {
        "test/cart_page_test.dart::shows the total": "passed",
        "test/cart_page_test.dart::shows the total #2": "failed",
    },
}
JUNIT = """<?xml version="1.0" encoding="utf-8"?>
<testsuites tests="99"><testsuite name="cart">
  <testcase classname="test" name="adds"/>
  <testcase classname="test" name="adds"><failure>\x1b[31mno</failure></testcase>
  <testcase classname="test" name="later"><skipped type="todo"/><failure/></testcase>
  <testcase classname="test" name="breaks"><skipped/><error/></testcase>
</testsuite><testcase classname="test" name="/ci/shop/x.test.js"><failure/></testcase></testsuites>
"""
DONE = {"type": "done", "success": True}


def outcomes(report):
    return {test_id: case.outcome for test_id, case in report.cases.items()}


def json_lines(*events):
    return "".join(json.dumps(event) + "\n" for event in events)


def dart(*more):
    return json_lines(
        {"type": "start", "protocolVersion": "0.1.1"},
        {"type": "suite", "suite": {"id": 0, "path": "/ci/shop/test/a_test.dart", "platform": "vm"}},
        {"type": "testStart", "test": {"id": 1, "suiteID": 0, "name": "loading /ci/shop/test/a_test.dart"}},
        {"type": "testDone", "testID": 1, "result": "success", "hidden": True},
        {"type": "testStart", "test": {"id": 2, "suiteID": 0, "name": "adds"}},
        {"type": "testDone", "testID": 2, "result": "success"},
        [{"event": "test.startedProcess"}],
        *more,
    )


def go(action, test=None):
    event = {"Action": action, "Package": "shop"}
    if test:
        event["Test"] = test
    return event


@pytest.mark.parametrize("name", OUTCOMES)
def test_a_report_gives_each_test_its_outcome(name):
    report = read_report(REPORTS / name, FOLDER)

    assert outcomes(report) == OUTCOMES[name]
    assert report.flaw == ""


@pytest.mark.parametrize("name", OUTCOMES)
def test_a_report_saved_on_windows_reads_the_same(saved, name):
    report = read_report(saved(as_windows_saves_it((REPORTS / name).read_text("utf-8"))), FOLDER)

    assert outcomes(report) == OUTCOMES[name]
    assert report.flaw == ""


def test_the_figures_count_each_outcome():
    assert read_report(REPORTS / "pytest.xml", FOLDER).figures == {"passed": 2, "failed": 2, "skipped": 1}


@pytest.mark.parametrize("name", ["pytest.xml", "node.xml", "vitest.xml", "jest.json", "go.jsonl", "dart.jsonl"])
def test_only_the_file_that_failed_to_load_stands_for_all_its_tests(name):
    cases = read_report(REPORTS / name, FOLDER).cases

    [whole_file] = [test_id for test_id, case in cases.items() if case.is_whole_file]
    assert "broken" in whole_file


@pytest.mark.parametrize(
    ("name", "bare_name"),
    [
        ("test_adds[1]", "test_adds"),
        ("TestAdds/two", "TestAdds"),
        ("cart > adds", "adds"),
        ("cart::adds", "adds"),
        ("reads a/b", "reads a/b"),
    ],
)
def test_a_bare_name_has_no_suite_and_no_parameters(name, bare_name):
    assert Case("group", name, "passed").bare_name == bare_name


def test_junit_cases_that_repeat_a_name_or_bear_two_marks(saved):
    assert outcomes(read_report(saved(JUNIT), FOLDER)) == {
        "cart::adds": "passed",
        "cart::adds #2": "failed",
        "cart::later": "skipped",
        "cart::breaks": "failed",
        "x.test.js": "failed",
    }


def test_dart_s_hidden_steps_are_no_tests(saved):
    assert outcomes(read_report(saved(dart(DONE)), FOLDER)) == {"test/a_test.dart::adds": "passed"}


def test_an_error_after_a_dart_test_ended_fails_it(saved):
    report = read_report(saved(dart({"type": "error", "testID": 1}, DONE)), FOLDER)
    assert report.ids("failed") == ["test/a_test.dart::loading test/a_test.dart"]


def test_a_dart_test_on_two_platforms_has_two_ids(saved):
    text = dart(
        {"type": "suite", "suite": {"id": 3, "path": "test\\a_test.dart", "platform": "chrome"}},
        {"type": "testStart", "test": {"id": 4, "suiteID": 3, "name": "adds"}},
        {"type": "testDone", "testID": 4, "result": "success"},
        DONE,
    )
    assert read_report(saved(text), FOLDER).ids("passed") == [
        "test/a_test.dart [vm]::adds",
        "test/a_test.dart [chrome]::adds",
    ]


def test_a_go_test_that_fails_once_in_several_counts_has_failed(saved):
    text = json_lines(go("fail", "TestTax"), go("pass", "TestTax"), go("fail"))
    assert outcomes(read_report(saved(text), FOLDER)) == {"shop::TestTax": "failed"}


def test_a_go_test_that_a_panic_cut_short_has_failed(saved):
    text = json_lines(go("run", "TestTax"), go("fail"))
    assert outcomes(read_report(saved(text), FOLDER)) == {"shop::TestTax": "failed"}


def test_go_s_transcript_has_the_failures_and_not_the_passes():
    transcript = read_report(REPORTS / "go.jsonl", FOLDER).transcript

    assert "not rounded" in transcript
    assert "undefined: undefinedName" in transcript
    assert "quiet when it passes" not in transcript


def test_what_a_compiler_said_in_place_of_a_report_is_its_transcript(saved):
    assert read_report(saved("error: expected `;`\n"), FOLDER).transcript == "error: expected `;`"


DAMAGED = {
    "empty": (" \n", "is empty"),
    "half of JUnit": (JUNIT[:-30], "is cut off"),
    "Dart with no end": (dart(), "is cut off"),
    "Dart with half an end": (dart(DONE)[:-4], "is cut off"),
    "Dart closed early": (dart({"type": "done", "success": None}), "is cut off"),
    "Dart failed for no test": (dart({"type": "done", "success": False}), "belongs to no test"),
    "jest interrupted": ('{"testResults": [], "wasInterrupted": true}', "is cut off"),
    "other XML": ("<html/>", "not JUnit"),
    "prose": ("all good", "no format"),
    "deep nesting": ("<testsuite>" * 5000 + "</testsuite>" * 5000, "nests"),
}


@pytest.mark.parametrize("damage", DAMAGED)
def test_a_damaged_report_has_a_flaw(saved, damage):
    text, flaw = DAMAGED[damage]
    assert flaw in read_report(saved(text), FOLDER).flaw


def test_a_missing_report_has_a_flaw(tmp_path):
    assert read_report(tmp_path / "report", FOLDER).flaw == "was not written"


def test_a_huge_report_is_not_read(saved):
    path = saved("")
    with path.open("wb") as sparse:
        sparse.truncate(200 * 10**6 + 1)

    assert read_report(path, FOLDER).flaw == "is larger than 200 MB"


GO = json_lines(
    go("start"),
    go("run", "TestSize"),
    go("pass", "TestSize"),
    go("run", "TestTax"),
    go("fail", "TestTax"),
    go("fail"),
)
CARGO = """     Running unittests src/lib.rs (target/debug/deps/shop-0123456789abcdef)

running 2 tests
test tests::size ... ok
test tests::tax ... FAILED

test result: FAILED. 1 passed; 1 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.00s
"""
JEST_CASES = [
    {"ancestorTitles": ["deck"], "title": "size", "status": "passed"},
    {"ancestorTitles": ["deck"], "title": "tax", "status": "failed"},
]
JEST = json_lines({"testResults": [{"name": "deck.test.js", "status": "failed", "assertionResults": JEST_CASES}]})


@pytest.mark.parametrize("text", [GO, CARGO, JEST], ids=["go", "cargo", "jest"])
def test_no_part_of_a_report_passes_for_the_whole(saved, text):
    assert not read_report(saved(text), FOLDER).flaw
    for end in range(text.lower().rindex("tax")):
        assert read_report(saved(text[:end]), FOLDER).flaw, text[:end]
