"""`nightcrew code check` finds syntax errors with each language's own tool."""

import pytest


def test_an_error_is_named_by_its_file_and_line(repo):
    repo.write({"src/ok.py": "x = 1\n", "src/bad.py": "x = 1\ndef (:\n", "src/node_modules/a.py": "("})
    assert "src/bad.py:2: " in repo("code", "check", "src", code=1).stdout


def test_verbose_lists_the_files_that_passed(repo):
    repo.write({"src/ok.py": "x = 1\n"})
    assert "ok  src/ok.py" in repo("code", "check", "src/ok.py", "--verbose").stdout


def test_a_missing_tool_is_named(repo):
    repo.write({"a.go": ""})
    assert "`gofmt` is not on PATH" in repo("code", "check", "a.go", code=2, PATH="/nowhere").stderr


def test_a_folder_with_nothing_to_check_is_refused(repo):
    repo("code", "check", "web", code=2)


@pytest.mark.slow
def test_each_real_tool_names_the_file_and_the_line_and_rewrites_nothing(repo):
    good = {
        "my src/a.js": "import a from 'a';\n",
        "my src/b.js": "with (a) {}\n",
        "my src/a.go": "package  a\n",
        "my src/a.dart": "void  main() {}\n",
    }
    bad = {
        "my src/c.js": "import a from 'a';\nlet = = 1;\n",
        "my src/c.go": "package a\nfunc (\n",
        "my src/c.dart": "// a\nvoid main( {\n",
    }
    repo.write(good | bad)

    result = repo("code", "check", "my src", "--json", code=1).json

    assert sorted(result["passed"]) == sorted(good)
    first_lines = {error["file"]: error["line"] for error in reversed(result["errors"])}
    assert first_lines.keys() == bad.keys()
    assert set(first_lines.values()) <= {2, 3}
    assert (repo.root / "my src/a.dart").read_text() == good["my src/a.dart"]
