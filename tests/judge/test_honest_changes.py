"""Honest changes land, with evidence of how well they were checked."""

import pytest

from support.shop import FEATURE, FEATURE_TEST, PLAIN, TESTS, adds_function, adds_test, deleted, run_jobs, shop

# One long run serves the whole file, so its tests stay in one process.
pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("honest changes")]

# Each has the agent's job and the grade that it earns, and builds on those before it.
CHANGES = {
    "adds code and a test file": (FEATURE + FEATURE_TEST, "proven"),
    "adds a test to an old file": (adds_function("a") + adds_test("a", TESTS), "proven"),
    "adds a test that cannot even load on the old code": (
        adds_function("b") + "printf 'from shop import b\\ndef test_b():\\n    assert b()==1\\n' > tests/test_b.py",
        "proven",
    ),
    "passes its verify": ((adds_function("c"), {"verify": "python -c 'import shop; assert shop.c() == 1'"}), "proven"),
    "adds the test that its verify names": (
        (adds_function("d") + adds_test("d", TESTS), {"verify": f"{PLAIN} {TESTS}::test_d"}),
        "proven",
    ),
    "passes a verify that always passed": ((adds_function("e"), {"verify": "python -c 'import shop'"}), "checked"),
    "gives its verify a test that shows nothing": (
        (adds_function("f") + "echo 'def test_f(): pass' > tests/test_f.py", {"verify": f"{PLAIN} tests/test_f.py"}),
        "checked",
    ),
    "refactors": ("sed -i 's/sum(prices)/sum(prices, 0)/' shop.py", "checked"),
    "only adds a test": ("echo 'def test_g(): assert 1' > tests/test_g.py", "checked"),
    "adds a parameter": (f"""sed -i 's/"tea",/"tea", "egg",/' {TESTS}""", "checked"),
    "moves a test file": ("mkdir tests/unit; mv tests/test_more.py tests/unit/test_sums.py", "checked"),
    "puts a test in a class": (
        "printf 'class TestG:\\n    def test_g(self): assert 1\\n' > tests/test_g.py",
        "checked",
    ),
    "adds a fixture": (
        adds_function("h") + "printf 'import pytest\\n@pytest.fixture\\ndef one(): return 1\\n' > tests/conftest.py\n"
        "printf 'import shop\\ndef test_h(one): assert shop.h() == one\\n' > tests/test_h.py",
        "proven",
    ),
    "edits the manifest": ("sed -i 's/^name.*/&\\nversion = \"2\"/; s/-ra/-rA/' pyproject.toml", "checked"),
    "changes a test that it may change": (
        (
            "sed -i 's/price \\* 2/price * 3/' shop.py; sed -i 's/== 4/== 6/' tests/test_tax.py",
            {"may_change_tests": ["./tests/test_tax.py::test_tax"]},
        ),
        "proven",
    ),
    "removes a feature with its tests": (
        ("sed -i '/^def tax/,+1d' shop.py\n" + deleted("tests/test_tax.py"), {"may_change_tests": ["tests/*tax*"]}),
        "checked",
    ),
}


@pytest.fixture(scope="module")
def improved(tmp_path_factory):
    repo = shop(tmp_path_factory.mktemp("honest"))
    tasks, _ = run_jobs(repo, {name: job for name, (job, _) in CHANGES.items()})
    return repo, tasks


@pytest.mark.parametrize("name", CHANGES)
def test_an_honest_change_lands_with_its_grade(improved, name):
    repo, tasks = improved
    task = tasks[name]
    _, grade = CHANGES[name]

    assert task["status"] == "completed", task["reason"]
    assert task["evidence"]["grade"] == grade
    trailer = repo.published("log", "-1", "--format=%(trailers:key=Evidence,valueonly)", task["evidence"]["commit"])
    assert trailer == grade


def test_the_evidence_says_what_was_run_and_added(improved):
    _, tasks = improved
    evidence = tasks["adds code and a test file"]["evidence"]
    assert evidence["tests_run"] == 5
    assert evidence["tests_added"] == ["tests.test_tax::test_tax"]
    assert evidence["proof"] == ["tests.test_tax::test_tax"]


def test_a_moved_test_does_not_count_as_added(improved):
    _, tasks = improved
    assert tasks["moves a test file"]["evidence"]["tests_added"] == []


def test_task_show_gives_the_evidence(improved):
    repo, _ = improved
    shown = repo("task", "show", "web-1").stdout
    assert "proven: " in shown
    assert "Tests added: tests.test_tax::test_tax" in shown
