"""The items of a backlog, and which of them are planned already."""

from datetime import UTC, datetime

import pytest

from nightcrew.importers.checklist import read_items
from nightcrew.model.backlog import match
from nightcrew.model.state import State
from nightcrew.model.task import BacklogItem, Task


def test_items_are_boxes_and_top_level_bullets():
    text = "# Now\n- [ ] One\n  - a detail\n  - [x] Two\n-[X] Three\n\n1. Four\n2. ~~Five~~\n```\n- [ ] Example\n```"
    assert [(item.text, item.ticked) for item in read_items(text)] == [
        ("One", False),
        ("Two", True),
        ("Three", True),
        ("Four", False),
        ("Five", True),
    ]


@pytest.mark.parametrize(
    ("planned", "written", "is_new"),
    [
        ("Add a search box", "add search box!", False),
        ("Add a serch box", "Add a search box to the header", False),
        ("添加搜索框", "在首页添加搜索框", False),
        ("Export decks as CSV", "Export decks as PDF", True),
        ("Add dark mode", "Add a keyboard shortcut to toggle dark mode", True),
        ("Fix crash on Android", "Fix crash in CSV export on Android", True),
        ("Export decks", "Import decks", True),
        ("Fix bug 12", "Fix bug 13", True),
    ],
)
def test_a_rewording_is_not_new_but_another_wish_is(planned, written, is_new):
    state = State({}, datetime.now(UTC), "test")
    state.add("web", Task(title="Task", backlog_item=BacklogItem(text=planned)))
    [item] = match(read_items(f"- [ ] {written}"), state, "web").items
    assert item.is_new == is_new


def test_plain_bullets_under_done_are_ticked():
    assert [item.ticked for item in read_items("## ✅ Done\n- One\n- [ ] Two\n## Next\n- Three")] == [
        True,
        False,
        False,
    ]
