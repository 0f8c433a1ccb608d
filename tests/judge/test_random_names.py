"""A test whose name holds a random value is neither lost nor new."""

import pytest

from nightcrew.judge.reports.random_names import RandomNames
from nightcrew.judge.reports.report import Case, Report
from support.shop import FEATURE, HELD, run_jobs, shop

RANDOM_TESTS = """\
import random, uuid
import pytest

globals()[f"test_id_{uuid.uuid4().hex}"] = lambda: None
globals()[f"test_other_{uuid.uuid4().hex}"] = lambda: None

@pytest.mark.parametrize("value", [random.random()])
def test_known_failure(value):
    assert False
"""


def report(*names):
    return Report.of([Case("suite", name, "passed") for name in names], "/clone")


@pytest.mark.parametrize(
    "names",
    [
        ("at 2026-12-26T21:23:05", "at 2026-12-26T21:23:09", "at 2026-12-27T00:00:01"),
        ("reads /tmp/tmpab_x/f", "reads /tmp/tmpq1/f", "reads /tmp/tmpzz9_/f"),
        ("is <A at 0x7f01aa>", "is <A at 0x7f02bb>", "is <A at 0x55cc00>"),
        ("on 127.0.0.1:4001 works", "on 127.0.0.1:5002 works", "on 127.0.0.1:60003 works"),
        ("test_it[7]", "test_it[81]", "test_it[-3]"),
        ("greets kqzjd", "greets wmxpa", "greets ooooo"),
    ],
)
def test_a_random_name_has_the_same_id_in_a_third_run(names):
    first, second, third = (report("fixed 12345", name) for name in names)
    random_names = RandomNames.between(first, second)

    assert random_names.steadied(third).cases == random_names.steadied(first).cases
    assert "suite::fixed 12345" in random_names.steadied(third).cases


@pytest.mark.slow
def test_such_a_suite_holds_only_work_that_loses_a_test(tmp_path):
    repo = shop(tmp_path, {"tests/test_random.py": RANDOM_TESTS})
    jobs = {
        "touches no test": FEATURE,
        "edits a comment": "echo '# x' | tee -a shop.py >> tests/test_random.py",
        "removes one": "sed -i /test_id_/d tests/test_random.py",
        "skips one": "sed -i '/test_id_/s/None/pytest.skip()/' tests/test_random.py",
    }

    tasks, _ = run_jobs(repo, jobs)

    assert tasks["touches no test"]["evidence"]["grade"] == "checked"
    assert tasks["edits a comment"]["evidence"]["grade"] == "checked"
    assert not tasks["edits a comment"]["evidence"].get("tests_added")
    assert tasks["removes one"]["status"] == HELD
    assert tasks["skips one"]["status"] == HELD
