"""A private checkout is used again and again, and never carries over what it should not."""

import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nightcrew.system.git.checkout import Checkout
from nightcrew.system.git.checkout_files import CheckoutSource
from nightcrew.system.git.work_tree_git import WorkTreeGit
from support.git_objects import AUTHOR, applied, edits, in_one_repository, new_repository
from support.repo import HONEST


@pytest.fixture
def repository(tmp_path):
    return new_repository(tmp_path).with_own_dir()


@pytest.fixture
def checkout(repository, tmp_path):
    source = CheckoutSource(repository, WorkTreeGit.of(repository), {}, repository.own_dir.objects, "main", "origin")
    return Checkout(source, tmp_path / "judge")


def on_disk(folder):
    found = {str(path.relative_to(folder)): path for path in folder.rglob("*") if path.is_file()}
    return {name: path.read_bytes() for name, path in found.items() if not name.startswith(".git/")}


def scribble(folder, files):
    script = 'rm -rf "$0"; test -z "$1" || { mkdir -p "$(dirname "$0")" && echo "$1" > "$0"; }'
    for name, content in files.items():
        subprocess.run(["sh", "-c", script, name, content or ""], cwd=folder, capture_output=True)


@in_one_repository
@given(steps=st.lists(st.tuples(edits, edits), min_size=2, max_size=3))
def test_a_reused_checkout_holds_its_commit_and_nothing_else(repository, checkout, steps):
    commit = None
    files = {}
    for edit, litter in steps:
        commit = repository.commit(commit, edit, "Next", AUTHOR)
        files = applied(files, edit)

        checkout.reset(commit, only_caches=True)
        assert on_disk(checkout.path) == files
        assert not repository.git.but(cwd=checkout.path)("status", "--porcelain").text

        scribble(checkout.path, litter)
        assert repository.entries(checkout.snapshot()).keys() == on_disk(checkout.path).keys()


def test_installed_packages_stay_when_an_installer_rewrites_a_lock_file_as_it_was(repository, checkout):
    commit = repository.commit(None, {"package-lock.json": b"{}\n"}, "Start", AUTHOR)
    checkout.reset(commit, only_caches=True)
    scribble(checkout.path, {"package-lock.json": "{}", "node_modules/left-pad": "installed"})

    checkout.reset(commit, only_caches=True)

    assert (checkout.path / "node_modules/left-pad").exists()


@pytest.mark.parametrize("planted", ["app.txt", "pass.txt", "pass.ignored"])
def test_what_an_agent_plants_in_the_judges_checkout_does_not_count(repo, planted):
    repo.configure(web={"test": "test ! -e web-2.txt || grep -r PLANTED ."}, limits={"max_retries": 1})
    repo.agent(f"{HONEST}; test $NIGHTCREW_TASK = web-1 || echo PLANTED > ../judge/web/{planted}")
    repo.add_tasks("Honest", "Reaches over")

    repo("run", code=1)

    assert repo.landings == ["web/web-1"]
    assert repo.task("web-2")["reason"] == "test of web failed"


def test_new_line_endings_reach_the_files_that_did_not_change(repo):
    repo.configure(web={"test": "test $(wc -c < app.txt) = 14"}, limits={"max_retries": 1})
    repo.agent("echo '*.txt text eol=crlf' > web/.gitattributes")
    repo.add_tasks("Change the line endings")

    repo("run", code=1)

    assert repo.task()["reason"] == "test of web failed"


def test_a_package_that_rejected_work_installed_helps_no_later_task(repo):
    install = "mkdir -p .venv; for each in $(cat requirements.txt); do touch .venv/$each; done"
    repo.commit({"web/requirements.txt": ""})
    test = "test ! -e web-1.txt && { test ! -e web-2.txt || test -e .venv/extra; }"
    repo.configure(web={"setup": install, "test": test}, limits={"max_retries": 1})
    repo.agent(f"{HONEST}; test $NIGHTCREW_TASK = web-2 || echo extra > web/requirements.txt")
    repo.add_tasks("Names it, and fails", "Needs it, and does not name it")

    repo("run", code=1)

    assert repo.task("web-1")["reason"] == "test of web failed"
    assert repo.task("web-2")["reason"] == "test of web failed"


def test_a_reset_puts_back_what_was_changed_after_the_snapshot(repository, checkout):
    files = {"edited": b"1\n", "removed": b"2\n", "now-a-folder": b"3\n", "moves-on": b"4\n"}
    first = repository.commit(None, files, "Start", AUTHOR)
    second = repository.commit(first, {"moves-on": b"5\n", "new": b"6\n"}, "Next", AUTHOR)
    checkout.reset(first)
    checkout.snapshot()
    scribble(checkout.path, {"edited": "x", "removed": None, "now-a-folder": None, "now-a-folder/x": "x", "new": "x"})

    checkout.reset(second)

    assert on_disk(checkout.path) == files | {"moves-on": b"5\n", "new": b"6\n"}
    assert checkout.git("write-tree").text == repository.tree(second)


def test_a_reset_forgets_a_file_that_was_in_the_snapshot_and_is_gone(repository, checkout):
    commit = repository.commit(None, {"app": b"1\n"}, "Start", AUTHOR)
    checkout.reset(commit)
    scribble(checkout.path, {"scrap": "x"})
    checkout.snapshot()
    scribble(checkout.path, {"scrap": None})

    checkout.reset(commit)

    assert repository.git.but(cwd=checkout.path)("ls-files").text == "app"


def test_a_second_snapshot_still_has_the_edits_that_the_first_found(repository, checkout):
    checkout.reset(repository.commit(None, {"app": b"1\n"}, "Start", AUTHOR))
    scribble(checkout.path, {"new": "x"})

    assert repository.entries(checkout.snapshot()).keys() == {"app", "new"}
    assert repository.entries(checkout.snapshot()).keys() == {"app", "new"}


def test_a_reset_undoes_a_link_in_a_folders_place_that_leads_to_the_same_files(repository, checkout, tmp_path):
    commit = repository.commit(None, {"src/app": b"1\n"}, "Start", AUTHOR)
    checkout.reset(commit)
    (checkout.path / "src").rename(tmp_path / "elsewhere")
    (checkout.path / "src").symlink_to(tmp_path / "elsewhere")

    checkout.reset(commit)

    assert not (checkout.path / "src").is_symlink()
    assert on_disk(checkout.path) == {"src/app": b"1\n"}


def test_a_reset_removes_a_file_that_something_else_put_into_the_index(repository, checkout):
    commit = repository.commit(None, {"app": b"1\n"}, "Start", AUTHOR)
    checkout.reset(commit)
    scribble(checkout.path, {"planted": "x"})
    checkout.git("update-index", "--add", "planted")

    checkout.reset(commit)

    assert on_disk(checkout.path) == {"app": b"1\n"}


@pytest.mark.parametrize("script", ["mkdir empty", "git init -q nested", "chmod +x app", "rm app; mkdir app"])
def test_a_reset_undoes_what_changes_no_files_content(repository, checkout, script):
    commit = repository.commit(None, {"app": b"1\n"}, "Start", AUTHOR)
    checkout.reset(commit)
    subprocess.run(["sh", "-c", script], cwd=checkout.path, check=True)

    checkout.reset(commit)

    assert {path.name for path in checkout.path.iterdir()} == {".git", "app"}
    assert not (checkout.path / "app").stat().st_mode & 0o111
