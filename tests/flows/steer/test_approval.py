"""Reviewing, approving and rejecting held work."""

import pytest

from support.shop import BREAK, WEAKEN, give, shop


@pytest.fixture(scope="module")
def held_once(tmp_path_factory):
    """Hold work that weakens a test. Return a function that restores the repository to that moment."""
    repo = shop(tmp_path_factory.mktemp("held"))
    give(repo, BREAK + WEAKEN + """answer '{"summary": "The first item is free now"}'""")
    repo("run")
    return repo.back_up(tmp_path_factory.mktemp("backup"))


@pytest.fixture
def held(held_once):
    """Restore the held work from the backup, which takes far less time than another run."""
    return held_once()


def test_review_shows_the_reason_and_then_the_test_changes(held):
    shown = held.clone("other", "--depth=1")("task", "review", "web-1").stdout

    parts = ["test_total", "first item is free", "+    assert total([1, 2]) >= 0", "+    return sum", "task approve"]
    assert sorted(parts, key=shown.index) == parts


def test_the_json_of_a_review_holds_the_test_changes(held):
    assert "tests/test_shop.py" in held("task", "review", "web-1", "--json").json["test_changes"]


def test_approval_from_another_clone_rebases_checks_and_lands(held):
    held.commit({"notes.py": "NOTE = 1\n"})
    other = held.clone("other", "--depth=1")
    other.git("config", "user.name", "Grace")
    (held.folder / "agent.sh").unlink()

    evidence = other("task", "approve", "web-1", "--json").json["evidence"]

    assert evidence["grade"] == "approved"
    assert evidence["approved_by"] == "Grace"
    assert evidence["tests_run"] == 4
    assert "Evidence: approved" in held.published("log", "-1", evidence["commit"])
    assert "prices[1:]" in held.file("shop.py")
    assert "notes.py" in held.files()


def test_work_that_another_clone_has_approved_does_not_land_again(held):
    held.clone("other")("task", "approve", "web-1")

    assert "is completed" in held("task", "approve", "web-1", code=2).stderr

    assert held.landings == ["web/web-1"]


@pytest.mark.parametrize(
    ("files", "why"),
    [
        ({"tests/test_new.py": "import shop\ndef test_one(): assert shop.total([5]) == 5\n"}, "test_one"),
        ({"shop.py": "def total(prices):\n    return sum(prices, 0)\n"}, "conflicts"),
    ],
)
def test_approval_lands_nothing_that_no_longer_fits(held, files, why):
    held.commit(files)
    tip = held.tip

    assert why in held("task", "approve", "web-1", code=1).stderr

    assert held.tip == tip


def test_approval_takes_what_a_person_added_to_the_branch(held):
    other = held.clone("other")
    other.git("checkout", "-q", held.task()["kept_branch"])
    other.commit({"NEWS.md": "The first item is free.\n"})

    held("task", "approve", "web-1")

    assert "NEWS.md" in held.files()
    assert "prices[1:]" in held.file("shop.py")


def test_work_that_is_gone_is_not_approved_as_if_there_were_none(held):
    held.published("branch", "-D", held.task()["kept_branch"])
    assert "task retry" in held("task", "approve", "web-1", code=2).stderr
    assert held.task()["status"] == "needs_review"


def test_a_rejection_needs_a_reason(held):
    held("task", "reject", "web-1", "--reason", " ", code=2)


def test_already_done_can_be_approved_only_if_its_verify_agrees(tmp_path):
    repo = shop(tmp_path, test="true")
    claim = """answer '{"already_done": "See shop.py"}'"""
    give(repo, (claim, {"verify": "grep -q total shop.py"}), (claim, {"verify": "grep -q tax shop.py"}))
    repo("run")

    repo("task", "approve", "web-1")
    repo("task", "approve", "web-2", code=1)

    assert repo.statuses() == ["completed", "needs_review"]
    assert repo.landings == []
