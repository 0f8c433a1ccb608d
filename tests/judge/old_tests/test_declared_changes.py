"""An agent may declare the tests that it changed, and is then not asked again."""

import json

import pytest

from nightcrew.model.result import NO_REASON
from nightcrew.model.result_reading import read_result
from support.shop import BREAK, FAILED, FEATURE, FEATURE_TEST, HELD, TESTS, WEAKEN, first_then, run_jobs, shop

WHY = "The first price is now free."
SECRET = "sk-0123456789abcdefghij"
REMOVE_EMPTY = "sed -i 's/test_empty/check_empty/' tests/test_more.py\n"


def declares(path, why=WHY):
    return f"answer '{json.dumps({'changed_tests': {path: why}})}'\n"


# Each has the agent's job, the status that it ends in, and how many agent runs it takes.
JOBS = {
    "declared": (BREAK + WEAKEN + declares(f"./{TESTS}::test_total", f"{WHY} {SECRET}"), HELD, 1),
    "in part": (BREAK + WEAKEN + REMOVE_EMPTY + declares(TESTS), HELD, 1),
    "beside the point": (BREAK + WEAKEN + FEATURE + FEATURE_TEST + declares("tests/test_tax.py"), HELD, 2),
    "red": (BREAK + declares(TESTS), FAILED, 2),
    "in an earlier attempt": (first_then(BREAK + declares(TESTS), WEAKEN + "answer '{}'\n"), HELD, 2),
    "needless": (FEATURE + FEATURE_TEST + declares("tests/test_tax.py"), "completed", 1),
    "freed": ((BREAK + WEAKEN + declares(TESTS), {"may_change_tests": [f"{TESTS}::test_total"]}), "completed", 1),
}


@pytest.fixture(scope="module")
def declared(tmp_path_factory):
    repo = shop(tmp_path_factory.mktemp("declared"), max_retries=2)
    repo.env["SHOP_API_KEY"] = SECRET
    tasks, _ = run_jobs(repo, {name: job for name, (job, _, _) in JOBS.items()}, code=1)
    return repo, tasks


@pytest.mark.slow
@pytest.mark.xdist_group("declared changes")
class TestInARun:
    @pytest.mark.parametrize("name", JOBS)
    def test_a_declaration_saves_the_second_agent_run_only_for_the_doubted_file(self, declared, name):
        repo, tasks = declared
        _, status, runs = JOBS[name]

        assert (tasks[name]["status"], repo.runs.count(tasks[name]["id"])) == (status, runs)

    def test_the_reason_quotes_the_agent_and_names_what_it_left_out(self, declared):
        _, tasks = declared

        assert WHY in tasks["in an earlier attempt"]["reason"]
        assert WHY not in tasks["beside the point"]["reason"]
        assert "did not declare its change to tests/test_more.py;" in tasks["in part"]["reason"]

    def test_the_review_and_the_kept_work_have_the_reason_without_secrets(self, declared):
        repo, tasks = declared

        for text in (
            repo("task", "review", "web-1").stdout,
            repo.published("log", "-1", tasks["declared"]["kept_branch"]),
        ):
            assert WHY in " ".join(text.split())
            assert SECRET not in text


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ({"changed_tests": {"a.py": "why"}}, {"a.py": "why"}),
        ({"changedTests": ["a.py: why", "b.py::test_c"]}, {"a.py": "why", "b.py::test_c": NO_REASON}),
        ({"tests_changed": [{"path": "a.py", "reason": "why"}]}, {"a.py": "why"}),
        ({"changed_tests": "none"}, {}),
        ({"changed_tests": False, "changed_files": ["a.py"], "unchanged_tests": ["b.py"]}, {}),
    ],
)
def test_a_declaration_is_read_as_meant(answer, expected):
    assert read_result("result.json", json.dumps(answer).encode()).changed_tests == expected
