"""A chain of ten thousand tasks needs no recursion."""

import pytest

LENGTH = 10_000


@pytest.fixture
def chained(repo):
    tasks = [{"id": f"t{number}", "title": "Link", "dependencies": [f"t{number + 1}"]} for number in range(LENGTH)]
    tasks[-1]["dependencies"] = []
    repo.add_tasks(*tasks)
    return repo


def test_a_run_starts_at_the_far_end(chained):
    chained("run", "--max-iterations=1")

    assert chained.landings == ["web/t9999"]


def test_the_graph_is_drawn(chained):
    assert "t9998" in chained("task", "graph").stdout


def test_the_first_task_says_what_it_waits_for(chained):
    assert "t1" in chained("task", "why", "t0").stdout
