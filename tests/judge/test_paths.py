"""Work is sent back for paths that git refuses, that collide, or that are too many."""

import subprocess

import pytest

from nightcrew.judge.paths import passes_for_git_file

REFUSED = [".g\u200cit", "git~1", "GIT~1", ".git ", ".git.", ".GIT", ".git:x", "a\\.git", ".git\\a"]
REFUSED_LINKS = [".gitmodules", ".GitModules", ".gitmodules ", "gitmod~1", "gi7eba~1", "gi7eb~10", ".git\u200dmodules"]
ACCEPTED = [".github", ".gitignore", "git~2", "git", "a.git", ".git x", "gitmod~5", "~1", "a\\b"]


@pytest.mark.parametrize("name", [*REFUSED, *REFUSED_LINKS, *ACCEPTED])
def test_the_name_of_a_link_is_refused_just_when_fsck_refuses_it(tmp_path, name):
    def git(*args, stdin=""):
        return subprocess.run(["git", *args], cwd=tmp_path, input=stdin, capture_output=True, encoding="utf-8")

    git("init", "-q", "--bare")
    blob = git("hash-object", "-w", "--stdin", stdin="target").stdout.strip()
    git("mktree", "-z", stdin=f"120000 blob {blob}\t{name}\0")

    assert passes_for_git_file(name, is_plain_file=False) == (git("fsck", "--strict").returncode != 0)


def test_a_true_gitmodules_is_accepted():
    assert not passes_for_git_file(".gitmodules", is_plain_file=True)


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("mkdir web/.g\u200cit; echo x > web/.g\u200cit/x", ".g\\u200cit/x"),
        ("echo x > web/APP.txt", "letter case"),
        ("mkdir Web; echo x > Web/new.txt", "Web/new.txt"),
        ("echo x > web/\u00e9; echo x > web/e\u0301", "Unicode form"),
        ("mkdir web/made; touch web/made/a web/made/b web/made/c", "web/made/ (3)"),
    ],
)
def test_work_with_such_paths_is_sent_back(repo, script, words):
    repo.configure(limits={"max_retries": 1, "max_new_files": 2})
    repo.agent(script)
    repo.add_tasks("Add")

    assert words in " ".join(repo("run", code=1).text.split())
    assert repo.landings == []
    repo.published("fsck", "--strict")


def test_a_rename_of_case_lands_beside_a_collision_that_the_base_has(repo):
    repo.commit({"web/Lib/a.txt": "a", "web/lib/b.txt": "b"})
    repo.agent("mv web/app.txt web/App.txt; echo c > web/lib/c.txt")
    repo.add_tasks("Rename")

    repo("run")

    assert "web/App.txt" in repo.files()
