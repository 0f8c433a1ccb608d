"""`code check` with each language's real tool."""

import pytest

pytestmark = pytest.mark.slow


def test_each_tool_names_the_file_and_the_line(repo):
    good = {
        "a.js": "import a from 'a';\n",
        "b.js": "with (a) {}\n",
        "a.go": "package  a\n",
        "a.dart": "void  main() {}\n",
    }
    bad = {"c.js": "import a from 'a';\nlet = = 1;\n", "c.go": "package a\nfunc (\n", "c.dart": "// a\nvoid main( {\n"}
    repo.write({f"my src/{name}": text for name, text in (good | bad).items()})

    found = repo("code", "check", "my src", "--json", code=1).json

    assert sorted(found["passed"]) == sorted(f"my src/{name}" for name in good)
    first_lines = {each["file"]: each["line"] for each in reversed(found["errors"])}
    assert first_lines.keys() == {f"my src/{name}" for name in bad} and set(first_lines.values()) <= {2, 3}
    assert (repo.root / "my src/a.dart").read_text() == good["a.dart"]
