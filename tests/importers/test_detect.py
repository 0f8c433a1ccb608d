"""A file's format is told by its content, and what cannot be imported is refused with a reason."""

import json

import pytest

from nightcrew.errors import NeedsPerson
from nightcrew.importers.detect import read_source
from support.fixtures import as_windows_saves_it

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
# The text, and words of the refusal.
REFUSED = {
    "deep JSON": ("[" * 200 + "]" * 200, "nested more than 100"),
    "deep YAML": ("name: a\ntasks:\n  - " + "[" * 200 + "]" * 200, "nested more than 100"),
    "deep Markdown": ("".join(f"{' ' * depth}- [ ] a\n" for depth in range(200)), "nested more than 100"),
    "YAML alias": ("name: &a a\ntasks:\n  - *a", "alias"),
    "broken YAML": ("name: a\ntasks:\n  - {a", "Correct the YAML"),
    "goal with no name": ("tasks:\n  - A", "the goal has no name"),
    "other JSON": ('{"name": "a package"}', "no list of tasks"),
    "task with no title": ('{"tasks": [{"id": 1}]}', "task 1 has no title"),
    "task that is a number": ('{"tasks": [7]}', "task 1 is 7, and not an object"),
    "broken JSON line": ('{"id": "a"}\n{"id": ', "line 2"),
    "prose": ("Just prose.", "no checkboxes"),
    "fenced JSON": ('```json\n{"tasks": []}\n```', "no code fences"),
}


def read(tmp_path, text):
    (tmp_path / "any").write_bytes(text.encode())
    return read_source(tmp_path / "any")[0]


@pytest.mark.parametrize("saved_as", [str, as_windows_saves_it])
@pytest.mark.parametrize("name", FILES)
def test_each_format_is_told_by_its_content(tmp_path, name, saved_as):
    text, expected_format, expected_tasks = FILES[name]

    source = read(tmp_path, saved_as(text))

    tasks = [" ".join([draft.title, draft.status, draft.priority, *draft.dependencies]) for draft in source.drafts]
    assert source.format == expected_format
    assert tasks == expected_tasks


def test_an_empty_file_has_no_tasks(tmp_path):
    assert read(tmp_path, "\n").drafts == []


def test_tasks_may_be_keyed_by_their_ids(tmp_path):
    [draft] = read(tmp_path, '{"features": {"f-1": {"title": "A"}}}').drafts
    assert draft.id == "f-1"


def test_one_issue_alone_is_a_list_of_one(tmp_path):
    [draft] = read(tmp_path, '{"id": "b-1", "title": "A", "status": "open"}').drafts
    assert draft.title == "A"


def test_an_unknown_status_is_pending_with_a_note(tmp_path):
    source = read(tmp_path, '[{"title": "A", "status": "simmering"}]')

    assert source.drafts[0].status == "pending"
    assert source.notes == ['The status "simmering" is unknown, and was read as pending.']


def test_an_unknown_priority_is_p2_with_a_note(tmp_path):
    source = read(tmp_path, '[{"title": "A", "priority": "soonish"}]')

    assert source.drafts[0].priority == "P2"
    assert source.notes == ['The priority "soonish" is unknown, and was read as P2.']


@pytest.mark.parametrize("name", REFUSED)
def test_what_cannot_be_imported_says_why(tmp_path, name):
    text, words = REFUSED[name]
    with pytest.raises(NeedsPerson, match=words):
        read(tmp_path, text)


def test_a_huge_file_is_refused(tmp_path):
    with (tmp_path / "any").open("wb") as sparse:
        sparse.truncate(50 * 2**20 + 1)

    with pytest.raises(NeedsPerson, match="larger than 50 MB"):
        read_source(tmp_path / "any")


def test_a_folder_stands_for_its_one_task_file(tmp_path):
    (tmp_path / ".beads").mkdir()
    (tmp_path / ".beads/issues.jsonl").write_text(json.dumps(BEADS[0]))

    source, path = read_source(tmp_path)

    assert source.format == "Beads"
    assert path == tmp_path / ".beads/issues.jsonl"


def test_a_folder_with_no_task_file_is_refused(tmp_path):
    with pytest.raises(NeedsPerson, match="no known task file"):
        read_source(tmp_path)


def test_a_folder_with_two_task_files_is_refused(tmp_path):
    (tmp_path / "prd.json").touch()
    (tmp_path / "tasks.md").touch()

    with pytest.raises(NeedsPerson, match="several task files"):
        read_source(tmp_path)
