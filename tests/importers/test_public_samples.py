"""An extra, for a clone that has other projects' task files beside it."""

import re

import pytest

from nightcrew.flows.steer.importing import Import
from nightcrew.importers.detect import read_source
from support.fixtures import needs_samples
from support.repo import SAMPLES

pytestmark = needs_samples

TASKS = SAMPLES / "tasks"
ROW = r"(?m)^\| (\S+) \|.*\| (\d+) \| (\d+) \| (\d+) \|"
COUNTS = re.findall(ROW, (TASKS / "SOURCES.md").read_text()) if TASKS.exists() else []


def import_sample(repo, name, *flags):
    return repo("import", str(TASKS / name), "-c", "web", *flags, "--json").json


@pytest.mark.parametrize(("name", "tasks", "done", "edges"), COUNTS)
def test_a_public_file_gives_its_counts(name, tasks, done, edges):
    figures = Import(read_source(TASKS / name)[0]).figures
    assert figures == {"tasks": int(tasks), "done": int(done), "dependencies": int(edges)}


@pytest.mark.slow
def test_task_master_s_ids_that_turn_into_strings_add_nothing(repo):
    import_sample(repo, "taskmaster/ids-int.json")
    assert import_sample(repo, "taskmaster/ids-str.json")["added"] == []


@pytest.mark.slow
def test_task_master_s_subtasks_stay_in_their_task(repo):
    import_sample(repo, "taskmaster/ids-int.json")
    assert "- [ ] 2.1 Send the e-mail" in repo.task("web-2")["description"]


@pytest.mark.slow
def test_a_folder_of_long_run_agent_2_comes_over_whole(repo):
    assert len(import_sample(repo, "lra-2.0.0")["added"]) == 7

    specs = repo("spec", "list", "--json").json["specs"]
    moves = repo("logs", "--task", "feature_001", "--action", "status_change", "--json").json["logs"]
    assert [spec["status"] for spec in specs] == ["approved", "draft", "draft"]
    assert [move["old_status"] for move in moves] == ["pending_test", "in_progress", "pending"]
    assert "src/auth/login.py" in repo("records", "--feature", "feature_001").stdout


@pytest.mark.slow
def test_a_folder_of_long_run_agent_5_comes_over_whole(repo):
    [task] = import_sample(repo, "lra-5.3.0")["added"]

    assert task["acceptance_criteria"] == ["tests pass"]
    assert task["description"] == "Requirements:\nr\n\nDesign:\nd"
