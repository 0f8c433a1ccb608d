"""Other tools' task files, upgrades, and rolling either back."""

import json
import re

import pytest

from nightcrew.errors import NeedsPerson
from nightcrew.flows.steer.importing import Import
from nightcrew.importers.detect import read_source
from support.repo import SAMPLES

TASKS = SAMPLES / "tasks"
ROW = r"(?m)^\| (\S+) \|.*\| (\d+) \| (\d+) \| (\d+) \|"
COUNTS = re.findall(ROW, (TASKS / "SOURCES.md").read_text()) if TASKS.exists() else []
LIST = "ai_docs/agent/web/task_list.json"
needs_samples = pytest.mark.skipif(not COUNTS, reason="no samples")

BEADS = [
    {"id": "b-1", "title": "Old", "status": "open", "issue_type": "bug", "updated_at": "2026-01-01T09:00:00+09:00"},
    {"id": "b-2", "title": "B", "priority": 0, "dependencies": [{"depends_on_id": "b-1", "type": "blocks"}]},
    {"id": "b-1", "title": "A", "status": "closed", "issue_type": "bug", "updated_at": "2026-01-01T01:00:00Z"},
    {"id": "b-3", "title": "C", "dependencies": [{"depends_on_id": "b-1", "type": "parent-child"}]},
]
# The text, its format, and each task as "title status priority dependencies".
FILES = {
    "bare array": (
        json.dumps([{"category": "ui", "description": "A", "steps": ["x"], "passes": True}, {"Description": "B"}]),
        "feature list",
        ["A completed P2", "B pending P2"],
    ),
    "wrapped": (
        json.dumps({"features": [{"id": 1, "name": "A", "priority": "High"}, {"title": "B", "dependencies": [1]}]}),
        "feature list",
        ["A pending P1", "B pending P2 1"],
    ),
    "ralph array": (
        json.dumps([{"title": "A", "started": True, "complete": True}, {"title": "B", "started": True}]),
        "Ralph",
        ["A completed P2", "B in_progress P2"],
    ),
    "task master": (
        json.dumps(
            {
                "meta": {},
                "tasks": [
                    {"id": 1, "title": "A", "status": "review", "subtasks": [{"id": 1, "title": "Part"}]},
                    {"id": "2", "title": "B", "status": "deferred", "priority": "low", "dependencies": ["1.1"]},
                    {"id": 3, "title": "C", "status": "cancelled"},
                ],
            }
        ),
        "Task Master",
        ["A pending_test P2", "B blocked P3 1", "C skipped P2"],
    ),
    "beads": ("\n\n".join(map(json.dumps, BEADS)), "Beads", ["A completed P2", "B pending P0 b-1", "C pending P2"]),
    "spec-kit": (
        "# Tasks\n## Phase 3 (Priority: P1)\n- [X] T001 [P] [US1] A\n"
        "- [ ] T002a B\n- [ ] T003 C (depends on T001, T002a)",
        "spec-kit",
        ["A completed P1", "B pending P1", "C (depends on T001, T002a) pending P1 T001 T002A"],
    ),
    "kiro": (
        "# Plan\n- [-] 1. A\n- [x] 1.1 B\n  - detail\n    - [ ]* 1.2 C\n",
        "Kiro",
        ["A in_progress P2", "B completed P2", "C pending P2"],
    ),
    "checklist": (
        "My list\n\n- [ ] Todo\n- [x] Done\n\n## High priority\n*  [ ] A\n   - a criterion\n- [-] B\n"
        "```\n- [ ] Template\n```\n<!--\n- [ ] Hidden\n-->\n## High-level design\n\n     - [X] **C**\n",
        "Markdown",
        ["A pending P1", "B skipped P1", "C completed P2"],
    ),
    "headings": (
        "# Plan\n## Task 1: A\n**Status:** ✅ Done\n"
        "## Task 2: B\n- Status: In Progress\n- Depends on: Task 1\n- [ ] x\n",
        "Markdown",
        ["A completed P2", "B in_progress P2 1"],
    ),
    "harness": (
        "id: g\nname: Auth\nstatus: paused\ntasks:\n  - {id: 1, name: A, status: failed}\n"
        "  - {name: B, depends_on: [1]}\n",
        "Harness",
        ["A failed P2", "B pending P2 g:1"],
    ),
}


def read(tmp_path, text):
    (tmp_path / "any").write_bytes(text.encode())
    return read_source(tmp_path / "any")[0]


@pytest.mark.parametrize("saved_as", [str, lambda text: "\ufeff\r\n" + text.replace("\n", "\r\n") + "\r\n\r\n"])
@pytest.mark.parametrize("name", FILES)
def test_each_format_is_told_by_its_content(tmp_path, name, saved_as):
    text, form, expected = FILES[name]
    source = read(tmp_path, saved_as(text))
    found = [" ".join([each.title, each.status, each.priority, *each.dependencies]) for each in source.drafts]
    assert (source.format, found) == (form, expected)


@pytest.mark.parametrize(("name", "tasks", "done", "edges"), COUNTS)
def test_public_samples_give_their_counts(name, tasks, done, edges):
    figures = Import(read_source(TASKS / name)[0]).figures
    assert figures == {"tasks": int(tasks), "done": int(done), "dependencies": int(edges)}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[" * 200 + "]" * 200, "nested more than 100"),
        ("name: a\ntasks:\n  - " + "[" * 200 + "]" * 200, "nested more than 100"),
        ("".join(f"{' ' * depth}- [ ] a\n" for depth in range(200)), "nested more than 100"),
        ("name: &a a\ntasks:\n  - *a", "alias"),
        ('{"name": "a package"}', "no list of tasks"),
        ('{"tasks": [{"id": 1}]}', "task 1 has no title"),
        ('{"id": "a"}\n{"id": ', "line 2"),
        ("Just prose.", "no checkboxes"),
        ('```json\n{"tasks": []}\n```', "no code fences"),
        (" " * (50 * 2**20 + 1), "larger than 50 MB"),
    ],
    ids=range(10),
)
def test_what_cannot_be_imported_says_why(tmp_path, text, words):
    with pytest.raises(NeedsPerson, match=words):
        read(tmp_path, text)


def test_ranks_cycles_a_second_import_and_another_file_with_the_same_ids(repo):
    def stories(*titles):
        ranks = {"Late": 9, "Soon": 4}
        listed = [{"id": f"US-{n}", "title": title, "priority": ranks.get(title, 1)} for n, title in enumerate(titles)]
        listed[0] |= {"dependsOn": ["US-0", "US-99"], "owner": "Ada"}
        repo.write({"prd.json": {"userStories": listed}})
        return repo("import", "prd.json", "-c", "web", "--json").json

    notes = " ".join(stories("Late", "Soon", "First")["not_carried"])
    assert all(words in notes for words in ("US-99", "cycle", "owner (1)"))
    assert [task["title"] for task in repo("run", "--dry-run", "--json").json["tasks"]] == ["First", "Soon", "Late"]
    tip = repo.tip
    assert (stories("Late", "Soon", "First")["added"], repo.tip) == ([], tip)
    assert [task["title"] for task in stories("Another", "Late")["added"]] == ["Another"]


@needs_samples
def test_ids_that_turn_into_strings_add_nothing(repo):
    repo("import", str(TASKS / "taskmaster/ids-int.json"), "-c", "web")
    assert repo("import", str(TASKS / "taskmaster/ids-str.json"), "-c", "web", "--json").json["added"] == []
    assert "- [ ] 2.1 Send the e-mail" in repo.task("web-2")["description"]


@needs_samples
def test_long_run_agent_s_folders_come_over_whole_and_roll_back(repo):
    before, tip = repo.files(), repo.tip
    assert len(repo("import", str(TASKS / "lra-2.0.0"), "-c", "web", "--dry-run", "--json").json["added"]) == 7
    assert repo.tip == tip
    repo("import", str(TASKS / "lra-2.0.0"), "-c", "web")
    [fifth] = repo("import", str(TASKS / "lra-5.3.0"), "-c", "web", "--json").json["added"]

    assert (fifth["acceptance_criteria"], fifth["description"]) == (["tests pass"], "Requirements:\nr\n\nDesign:\nd")
    assert [each["status"] for each in repo("spec", "list", "--json").json["specs"]] == ["approved", "draft", "draft"]
    assert "src/auth/login.py" in repo("records", "--feature", "feature_001").stdout
    moves = repo("logs", "--task", "feature_001", "--action", "status_change", "--json").json["logs"]
    assert [each["old_status"] for each in moves] == ["pending_test", "in_progress", "pending"]

    repo("rollback"), repo("rollback")
    assert {path for path in repo.files() if "/history/" not in path} == before
    assert [each["action"] for each in repo("logs", "--json").json["logs"]] == ["rollback"] * 2 + ["import"] * 2
    repo("rollback", code=2)


@pytest.mark.parametrize("later", [("New", "-c", "web"), ("Waits", "-c", "backend", "--depends-on", "web-1")])
def test_rollback_refuses_to_lose_later_work(repo, later):
    repo.write({"todo.md": "- [ ] A"})
    repo("import", "todo.md", "-c", "web")
    repo("task", "create", *later)
    tip = repo.tip
    assert "would lose later work" in repo("rollback", code=2).stderr
    assert repo.tip == tip


def test_format_0_is_migrated_in_one_commit_that_can_be_undone(repo):
    old = json.dumps([{"Title": "A", "Status": "Done", "mine": 1}])
    repo.commit({LIST: old})
    backup = repo.tip
    assert repo("version", "--json").json["data_format"] == 0

    assert repo("upgrade", "--json").json["backup"] == backup == repo.published("rev-parse", "main^")
    assert (repo.task()["status"], repo.task()["mine"], json.loads(repo.file(LIST))["version"]) == ("completed", 1, 1)
    repo("rollback")
    assert repo.file(LIST) == old

    assert "Upgraded" in repo("pause", "backend").stderr
    assert repo("version", "--json").json["data_format"] == 1


def test_a_failed_migration_changes_nothing(repo):
    repo.commit({LIST: [{"title": "A"}], "ai_docs/agent/backend/task_list.json": [{"title": "B", "status": "odd"}]})
    tip = repo.tip
    assert "backend/task_list.json" in repo("upgrade", code=2).stderr
    assert repo.tip == tip
