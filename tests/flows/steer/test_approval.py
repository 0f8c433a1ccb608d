"""Reviewing, approving and rejecting held work."""

import pytest

from support.shop import BREAK, FEATURE, WEAKEN, give, shop


@pytest.fixture
def held(tmp_path):
    repo = shop(tmp_path)
    give(repo, BREAK + WEAKEN + """answer '{"summary": "The first item is free now"}'""")
    repo("run")
    return repo


def test_review_shows_the_reason_and_then_the_test_changes(held):
    shown = held.clone("other", "--depth=1")("task", "review", "web-1").stdout
    parts = ("test_total", "first item is free", "+    assert total([1, 2]) >= 0", "+    return sum", "task approve")
    assert sorted(parts, key=shown.index) == list(parts)
    assert "tests/test_shop.py" in held("task", "review", "web-1", "--json").json["test_changes"]


def test_approval_from_another_clone_rebases_checks_and_lands(held):
    held.commit({"notes.py": "NOTE = 1\n"})
    other = held.clone("other", "--depth=1")
    other.git("config", "user.name", "Grace")
    (held.folder / "agent.sh").unlink()
    evidence = other("task", "approve", "web-1", "--json").json["evidence"]
    assert (evidence["grade"], evidence["approved_by"], evidence["tests_run"]) == ("approved", "Grace", 4)
    assert "prices[1:]" in held.file("shop.py")
    assert "notes.py" in held.files()
    assert "Evidence: approved" in held.published("log", "-1", evidence["commit"])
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
    before = held.tip
    assert why in held("task", "approve", "web-1", code=1).stderr
    assert held.tip == before


def test_approval_takes_what_a_person_added_to_the_branch(held):
    other, branch = held.clone("other"), held.task()["kept_branch"]
    other.git("checkout", "-q", branch)
    other.commit({"NEWS.md": "The first item is free.\n"})
    held("task", "approve", "web-1")
    assert "NEWS.md" in held.files()
    assert "prices[1:]" in held.file("shop.py")


def test_work_that_is_gone_is_not_approved_as_if_there_were_none(held):
    held.published("branch", "-D", held.task()["kept_branch"])
    assert "task retry" in held("task", "approve", "web-1", code=2).stderr
    assert held.task()["status"] == "needs_review"


def test_a_rejection_reaches_the_agent(held):
    held("task", "reject", "web-1", "--reason", " ", code=2)
    held("task", "reject", "web-1", "--reason", "Nothing is free")
    (held.out / "web-1.sh").write_text(FEATURE)
    held("run")
    assert "Nothing is free" in held.prompt(2)
    assert "prices[1:]" not in held.file("shop.py")
    assert held.landings == ["web/web-1"]


def test_already_done_can_be_approved_if_its_verify_agrees(tmp_path):
    repo = shop(tmp_path, test="true")
    says = """answer '{"already_done": "See shop.py"}'"""
    give(repo, (says, {"verify": "grep -q total shop.py"}), (says, {"verify": "grep -q tax shop.py"}))
    repo("run")
    repo("task", "approve", "web-1")
    repo("task", "approve", "web-2", code=1)
    assert [task["status"] for task in repo.tasks().values()] == ["completed", "needs_review"]
    assert not repo.landings
