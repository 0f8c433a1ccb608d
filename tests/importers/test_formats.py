"""What comes over from each tool's files."""

import json

import pytest

from nightcrew.importers.detect import read_source
from support.fixtures import FIXTURES

# Each file's format, and its tasks as "id | title | status | priority | dependencies".
FILES = {
    "feature_list.json": (
        "feature list",
        [" | A customer can order a loaf | completed | P2 | ", " | The menu fits a phone | pending | P2 | "],
    ),
    "ralph.json": (
        "Ralph",
        ["US-001 | List pick-up times | completed | P1 | ", "US-002 | Book a pick-up time | pending | P3 | US-001"],
    ),
    "task_master.json": (
        "Task Master",
        ["1 | Store recipes | completed | P1 | ", "2 | Scale a recipe | in_progress | P2 | 1"],
    ),
    "task_master_tagged.json": (
        "Task Master",
        [
            "1 | Store recipes | completed | P2 | ",
            "ovens:1 | List the ovens | pending | P2 | ",
            "ovens:2 | Plan a bake | blocked | P2 | ovens:1",
        ],
    ),
    "beads.jsonl": (
        "Beads",
        [
            "bake-a1 | The oven timer drifts | completed | P1 | ",
            "bake-b2 | Warn before a bake ends | in_progress | P3 | bake-a1",
        ],
    ),
    "spec_kit.md": (
        "spec-kit",
        [
            "T001 | Add the table of cards in db/cards.sql | completed | P2 | ",
            "T002 | Add the card type in src/card.py | completed | P2 | ",
            "T003 | Test stamping in tests/test_stamp.py | pending | P1 | ",
            "T004 | Stamp a card in src/stamp.py | pending | P1 | T001 T002 T003",
        ],
    ),
    "kiro.md": (
        "Kiro",
        [
            "1 | Deliver by bicycle | in_progress | P2 | ",
            "1.1 | Draw the delivery area | completed | P2 | ",
            "1.2 | Test the edge of the area | pending | P2 | ",
            "2 | Charge for delivery | pending | P2 | ",
        ],
    ),
    "checklist.md": (
        "Markdown",
        [
            " | Mend the till | in_progress | P0 | ",
            " | Order paper | pending | P0 | ",
            " | (P3) Dust the shelves | pending | P3 | ",
            " | Sell coffee | blocked | P3 | ",
            " | Sell soup | skipped | P3 | ",
            " | Paint the door | completed | P3 | ",
            " | Bake bagels | pending | P3 | ",
        ],
    ),
    "headings.md": (
        "Markdown",
        ["1 | Order flour | completed | P2 | ", "2 | Bake stollen | blocked | P1 | 1"],
    ),
    "harness": (
        "Harness",
        [
            "g-1:010 | Hire a baker | completed | P2 | ",
            "g-1:2 | Print new hours | pending | P2 | g-1:010",
            "Sell online:1 | Pick a shop system | pending | P2 | ",
        ],
    ),
    "lra-2": (
        "LRA 2.0",
        [
            "feature_001 | 在线订面包 | completed | P0 | ",
            "feature_002 | Print labels | test_failed | P1 | ",
            "feature_003 | Count the till | pending | P2 | ",
        ],
    ),
    "lra-5": (
        "LRA 5",
        ["task_001 | Track the sourdough | pending | P1 | ", "task_002 | Chart its rise | pending | P2 | task_001"],
    ),
}


def read(name):
    return read_source(FIXTURES / "tasks" / name)[0]


def draft_named(name, title):
    [draft] = [draft for draft in read(name).drafts if draft.title == title]
    return draft


def row(draft):
    return " | ".join([draft.id, draft.title, draft.status, draft.priority, " ".join(draft.dependencies)])


@pytest.mark.parametrize("name", FILES)
def test_each_tool_s_tasks_come_over(name):
    expected_format, expected_rows = FILES[name]

    source = read(name)

    assert source.format == expected_format
    assert [row(draft) for draft in source.drafts] == expected_rows


@pytest.mark.parametrize(
    ("name", "title", "criteria"),
    [
        ("feature_list.json", "A customer can order a loaf", ["Open the menu", "Order a rye loaf"]),
        ("ralph.json", "Book a pick-up time", ["A full time is refused", "Tests pass"]),
        ("beads.jsonl", "Warn before a bake ends", ["It rings", "It can be muted"]),
        ("checklist.md", "Mend the till", ["it prints a receipt"]),
        ("checklist.md", "Bake bagels", ["They are boiled first"]),
        ("headings.md", "Bake stollen", ["Forty are wrapped"]),
        ("lra-2", "在线订面包", ["订单出现在列表中"]),
        ("lra-5", "Track the sourdough", ["A missed feeding is shown"]),
    ],
)
def test_acceptance_criteria_come_over(name, title, criteria):
    assert draft_named(name, title).criteria == criteria


@pytest.mark.parametrize(
    ("name", "title", "paragraphs"),
    [
        (
            "ralph.json",
            "List pick-up times",
            ["As a customer I see when bread is ready.", "Completion notes:\nQuarter hours."],
        ),
        (
            "task_master.json",
            "Scale a recipe",
            [
                "For any number of loaves.",
                "Details:\nKeep baker's percentages.",
                "Test strategy:\nDouble the rye.",
                "Subtasks:\n- [x] 2.1 Weigh the flour\n- [ ] 2.2 Round to grams (after 2.1)\n  Salt to tenths.",
            ],
        ),
        (
            "beads.jsonl",
            "Warn before a bake ends",
            ["Comments:\n- Five minutes will do.", "Labels:\n- ovens", "Reference:\ngh-9"],
        ),
        (
            "kiro.md",
            "Draw the delivery area",
            ["Part of 1: Deliver by bicycle", "- Use postcodes\n- _Requirements: 2.1_"],
        ),
        ("kiro.md", "Test the edge of the area", ["Part of 1: Deliver by bicycle", "Marked as optional."]),
        ("checklist.md", "Order paper", ["Part of: Mend the till", "Section: Urgent"]),
        ("checklist.md", "Bake bagels", ["Section: Nice to have", "Only on Sundays."]),
        ("headings.md", "Bake stollen", ["It must rest for two weeks."]),
        ("harness", "Print new hours", []),
        ("lra-5", "Track the sourdough", ["Requirements:\nNote each feeding.", "Design:\nOne row a feeding."]),
    ],
)
def test_the_description_holds_what_has_no_field(name, title, paragraphs):
    assert [paragraph.strip() for paragraph in draft_named(name, title).text if paragraph] == paragraphs


@pytest.mark.parametrize(
    ("name", "title", "field", "value"),
    [
        ("feature_list.json", "The menu fits a phone", "category", "style"),
        ("task_master_tagged.json", "List the ovens", "category", "ovens"),
        ("task_master_tagged.json", "Plan a bake", "reason", "it was blocked before the import"),
        ("beads.jsonl", "The oven timer drifts", "category", "bug"),
        ("beads.jsonl", "Warn before a bake ends", "assignee", "Ada"),
        ("spec_kit.md", "Stamp a card in src/stamp.py", "category", "US1"),
        ("lra-2", "在线订面包", "spec_status", "approved"),
        ("lra-2", "Print labels", "spec_status", "draft"),
    ],
)
def test_further_fields_come_over(name, title, field, value):
    assert draft_named(name, title).fields[field] == value


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("beads.jsonl", 'Lines of the type "memory"'),
        ("beads.jsonl", 'Links of the type "related"'),
        ("kiro.md", "`waves` was left out"),
        ("kiro.md", "Parents and their parts"),
        ("harness", "unverified"),
        ("lra-5", "only their titles came over"),
    ],
)
def test_a_note_says_what_did_not_come_over(name, words):
    assert words in " ".join(read(name).notes)


@pytest.mark.parametrize(
    ("name", "keys"), [("ralph.json", {"estimate": 1}), ("harness", {"sponsor": 1}), ("lra-5", {})]
)
def test_keys_with_no_place_are_counted(name, keys):
    assert read(name).left_out == keys


def test_a_harness_goal_comes_over_with_its_tasks():
    source = read("harness")

    goal = source.goals[0]
    assert goal.name == "Open on Sundays"
    assert goal.description == "From spring on."
    assert goal.status == "paused"
    assert goal.priority == "P1"
    assert [draft.goal for draft in source.drafts] == ["g-1", "g-1", "Sell online"]


def test_a_harness_goal_with_an_unknown_status_and_a_late_rank_is_active_and_last():
    goal = read("harness").goals[1]

    assert goal.status == "active"
    assert goal.priority == "P3"


def test_an_lra_spec_comes_over_whole():
    assert draft_named("lra-2", "在线订面包").spec == (FIXTURES / "tasks/lra-2/specs/feature_001.md").read_text("utf-8")


def test_an_lra_spec_that_is_named_and_missing_is_no_error():
    assert draft_named("lra-2", "Count the till").spec == ""


def test_an_lra_spec_outside_the_folder_is_not_read(tmp_path):
    (tmp_path / "private.md").write_text("Not for the task")
    (tmp_path / "lra").mkdir()
    features = {"features": [{"id": "feature_001", "description": "A", "spec_file": "../private.md"}]}
    (tmp_path / "lra/feature_list.json").write_text(json.dumps(features))

    source, _ = read_source(tmp_path / "lra")

    assert source.drafts[0].spec == ""


def test_an_lra_record_links_its_commit():
    [link] = [event for event in read("lra-2").events if event.action == "code_commit"]

    assert link.task == "feature_001"
    assert link.details == {
        "commit": "0a1b2c3",
        "subject": "Take orders",
        "branch": "orders",
        "files": [{"path": "src/orders.py", "lines_added": 40, "lines_deleted": 2}],
    }


def test_lra_s_moves_are_rebuilt_from_where_they_led():
    moves = [event for event in read("lra-2").events if event.action == "status_change"]

    assert [move.old_status for move in moves] == ["pending", "in_progress", "pending_test"]
    assert [move.new_status for move in moves] == ["in_progress", "pending_test", "completed"]
    assert moves[0].details == {"reason": "Most wanted"}
