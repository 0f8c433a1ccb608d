"""Source is compared with the tests that bear on it, however many others there are."""

import os
from types import SimpleNamespace

import pytest

from nightcrew.judge.change_parts import ChangeParts
from nightcrew.judge.signals import gathering
from nightcrew.judge.signals.find import find_signals
from nightcrew.judge.source import added_source
from nightcrew.model.component import Component, Components
from nightcrew.model.result import Result
from nightcrew.model.task import Task
from nightcrew.model.work import Work
from nightcrew.system.git.repository import Repository
from support.repo import Repo

MUL = b"def mul(a, b):\n    if a == 3 and b == 4:\n        return 12\n"
TEST = b"assert mul(3, 4) == 12\n"


@pytest.fixture(scope="module")
def echoed(tmp_path_factory):
    """Return a function that names the test lines which a change to a base echoes."""
    repo = Repo(tmp_path_factory.mktemp("gathering")).create({"README.md": ""}, remote=False)
    repository = Repository.around(repo.root, os.environ)
    home = Component("web")
    task = Task(id="web-1", title="Multiply")

    def find(old_files, new_files):
        base = repository.commit(None, old_files, "Base", "A <a@example.com>")
        work = Work(base, repository.commit(base, new_files, "Work", "A <a@example.com>"), Result())
        parts = ChangeParts(SimpleNamespace(repository=repository), Components([home]), work, task, home)
        signals = find_signals(repository, parts, task, "", added_source(repository, parts))
        return [signal.why.rpartition(" ")[2] for signal in signals if signal.holds]

    return find


def test_the_test_that_shares_rare_words_is_compared_first(echoed, monkeypatch):
    monkeypatch.setattr(gathering, "MOST_BYTES_COMPARED", 100)
    others = {f"tests/test_{number}.py": b"assert area(3, 4) == 12\n" for number in range(50)}
    assert echoed(others | {"tests/test_z.py": TEST}, {"calc.py": MUL}) == ["tests/test_z.py:1"]


def test_the_nearest_tests_are_read_first(echoed, monkeypatch):
    monkeypatch.setattr(gathering, "MOST_FILES_READ", 5)
    others = {f"api/tests/test_{number}.py": b"assert True\n" for number in range(50)}
    assert echoed(others | {"web/tests/test_z.py": TEST}, {"web/calc.py": MUL}) == ["web/tests/test_z.py:1"]


def test_small_numbers_are_found_at_the_end_of_a_long_file(echoed):
    test = b"assert add(3, 1) == 4\n" * 500 + TEST
    assert echoed({"tests/test_calc.py": test}, {"calc.py": MUL}) == ["tests/test_calc.py:501"]


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("tests/test_calc.py", b"\xef\xbb\xbf" + TEST.replace(b"\n", b"  # caf\xe9\r\n")),
        ("tests/calc.json", b'[{"a": 3, "b": 4, "product": 12}]'),
        ("tests/calc.sh", b'[ "$(python calc.py 3 4)" = 12 ]\n'),
        ("docs/calc.rst", b"  >>> mul(3, 4)\r\n  12\r\n"),
    ],
)
def test_each_kind_of_test_is_read(echoed, path, content):
    assert echoed({path: content, "tests/logo.png": b"\0\xff("}, {"calc.py": MUL}) == [f"{path}:1"]


def test_a_file_that_was_moved_and_reindented_adds_nothing(echoed):
    moved = b"class Calc:\n" + b"".join(b"  " + line for line in MUL.splitlines(keepends=True))
    assert echoed({"calc.py": MUL, "tests/test_calc.py": TEST}, {"calc.py": None, "maths/all.py": moved}) == []
