"""A repair is `proven` when it turns a red gate green, unless it only silences that gate."""

import pytest

from nightcrew.judge.proof.suppressions import only_suppresses
from nightcrew.system.git.repository import Repository
from support.repo import Repo
from support.shop import give, shop

RUFF = "ruff check --no-cache --isolated --output-format=concise lib.py"


@pytest.mark.parametrize(
    ("script", "grade"),
    [("sed -i 's/os$/os  # noqa: F401/' lib.py", "checked"), ("sed -i /import/d lib.py", "proven")],
)
def test_a_lint_repair_is_proven_unless_it_only_suppresses(tmp_path, script, grade):
    repo = shop(tmp_path, {"lib.py": "import os\n"}, lint=RUFF, test="true")
    give(repo, (script, {"repair": True}))
    repo("run")
    assert repo.task()["evidence"]["grade"] == grade


@pytest.mark.parametrize(
    ("path", "before", "after", "expected"),
    [
        ("a.py", "x: int = a // b\n", "# It is a str.\nx: int = a // b  # type: ignore[assignment]\n", True),
        ("a.py", "import os\r\n", "# ruff: NOQA\r\nimport os\r\n", True),
        ("a.js", "let a;\n", "// eslint-disable-next-line no-unused-vars\nlet a;\n", True),
        ("a.ts", "let a: string = 1;\n", "/* @ts-expect-error */ let a: string = 1;\n", True),
        ("a.go", "var a int\n", "var a int //nolint:unused\n", True),
        ("a.dart", "int a = 1;\n", "// ignore_for_file: unused_element\nint a = 1;\n", True),
        ("a.rs", "fn a() {}\n", "#[allow(dead_code)]\nfn a() {}\n", True),
        ("a.yaml", "a: yes\n", "a: yes  # yamllint disable-line\n", True),
        ("a.md", "# A\n", "<!-- markdownlint-disable -->\n# A\n", True),
        ("a.py", "import os\nimport re\n", "import os  # noqa\n", False),
        ("a.py", "# A long comment\n", "# A comment\n", False),
        ("a.rs", "struct A;\n", "#[allow(dead_code)]\n#[derive(Debug)]\nstruct A;\n", False),
    ],
)
def test_what_counts_as_only_a_suppression(tmp_path, path, before, after, expected):
    repo = Repo(tmp_path).create({path: before}, remote=False)
    repo.commit({path: after, "CHANGELOG.md": "Mended the lint.\n"})
    repository = Repository.around(repo.root, repo.env)
    changes = repository.changes(repository.resolve("HEAD~1"), repository.resolve("HEAD"))
    assert only_suppresses(repository, changes) is expected
