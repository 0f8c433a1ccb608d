"""The shortcuts around git give what git itself would."""

import os
import stat
import subprocess

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from nightcrew.system.git.checkout import Checkout
from nightcrew.system.git.repository import Repository
from nightcrew.system.git.trees import Change, Entry
from support.repo import HONEST, Repo

AUTHOR = "Ada <ada@example.com>"
# "a.b" and "a-" sort between the file "a" and the folder "a".
paths = st.lists(st.sampled_from(["a", "a.b", "a-", "卡 \n*"]), min_size=1, max_size=3).map("/".join)
edits = st.dictionaries(paths, st.sampled_from([None, b"one", b"two"]), max_size=5).filter(
    lambda files: not any(files[a] and files[b] and b.startswith(f"{a}/") for a in files for b in files)
)
shared = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=25)


def new_repository(folder, *options):
    repo = Repo(folder)
    repo.root.mkdir()
    repo.git("init", "-q", *options)
    return Repository.around(repo.root, repo.env)


def applied(files, edit):
    written = [path for path in edit if edit[path]]
    in_the_way = {old for old in files for new in written if new.startswith(f"{old}/") or old.startswith(f"{new}/")}
    return {path: data for path, data in (files | edit).items() if data and path not in in_the_way}


@pytest.fixture(params=["sha1", "sha256"])
def repository(request, tmp_path):
    return new_repository(tmp_path, f"--object-format={request.param}")


@shared
@given(first=edits, second=edits)
def test_commits_and_their_differences_are_gits_own(repository, first, second):
    old = repository.commit(None, first, "First", AUTHOR)
    new = repository.commit(old, second, "Second", AUTHOR)

    entries = repository.entries(new)
    assert list(entries) == repository.git("ls-tree", "-r", "-z", "--name-only", new).fields
    contents = {path: repository.git("cat-file", "blob", entry.id).stdout for path, entry in entries.items()}
    assert contents == applied(applied({}, first), second)
    fields = repository.git("diff-tree", "-r", "-z", old, new).fields
    assert repository.changes(old, new) == list(map(change_in, fields[::2], fields[1::2]))
    repository.git("fsck", "--strict", new)


def change_in(line, path):
    old_mode, new_mode, old_id, new_id, kind = line[1:].split()
    return Change(
        path, Entry(old_mode, old_id) if kind != "A" else None, Entry(new_mode, new_id) if kind != "D" else None
    )


def test_objects_are_as_shared_as_their_repository(tmp_path):
    repository, before = new_repository(tmp_path, "--shared=group"), os.umask(0o077)
    try:
        blob = repository.write(b"For the team").id
    finally:
        os.umask(before)
    file = repository.git_dir / "objects" / blob[:2] / blob[2:]
    assert (file.stat().st_mode & stat.S_IRGRP, file.parent.stat().st_mode & stat.S_IRWXG) == (0o40, 0o70)


@shared
@given(steps=st.lists(st.tuples(edits, edits, st.booleans()), min_size=2, max_size=3))
def test_a_reused_checkout_holds_its_commit_and_nothing_else(tmp_path, steps):
    repository = new_repository(tmp_path) if not (tmp_path / "project").exists() else around(tmp_path)
    checkout = Checkout(repository, tmp_path / "judge", {}, repository.git_dir / "objects")
    commit, files = None, {}
    for edit, litter, ahead in steps:
        if ahead and commit:
            checkout.reset_ahead(commit, only_caches=True)
        commit, files = repository.commit(commit, edit, "Next", AUTHOR), applied(files, edit)
        checkout.reset(commit, only_caches=True)
        assert on_disk(checkout.path) == files
        assert not repository.git.but(cwd=checkout.path)("status", "--porcelain").text
        scribble(checkout.lend(), litter)
        assert repository.entries(checkout.snapshot()).keys() == on_disk(checkout.path).keys()


def around(folder):
    return Repository.around(folder / "project", Repo(folder).env)


def on_disk(folder):
    found = {str(path.relative_to(folder)): path for path in folder.rglob("*") if path.is_file()}
    return {name: path.read_bytes() for name, path in found.items() if not name.startswith(".git/")}


def scribble(folder, files):
    for name, content in files.items():
        script = 'rm -rf "$0"; test -z "$1" || { mkdir -p "$(dirname "$0")" && echo "$1" > "$0"; }'
        subprocess.run(["sh", "-c", script, name, content or ""], cwd=folder, capture_output=True)


@pytest.mark.parametrize("planted", ["app.txt", "pass.txt", "pass.ignored"])
def test_what_an_agent_plants_in_the_judges_checkout_does_not_count(repo, planted):
    repo.configure(web={"test": "test ! -e web-2.txt || grep -r PLANTED ."}, limits={"max_retries": 1})
    repo.agent(f"{HONEST}; test $NIGHTCREW_TASK = web-1 || echo PLANTED > ../judge/web/{planted}")
    repo.add_tasks("Honest", "Reaches over")
    repo("run", code=1)
    assert (repo.landings, repo.task("web-2")["reason"]) == (["web/web-1"], "test of web failed")


def test_a_chain_of_ten_thousand_tasks_needs_no_recursion(repo):
    chain = [{"id": f"t{n}", "title": "Link", "dependencies": [f"t{n + 1}"] * (n < 9_999)} for n in range(10_000)]
    repo.add_tasks(*chain)
    repo("run", "--max-iterations=1")
    assert repo.landings == ["web/t9999"]
    assert "t9998" in repo("task", "graph").stdout
    assert "t1" in repo("task", "why", "t0").stdout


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
    assert [task["reason"] for task in repo.tasks().values()] == ["test of web failed"] * 2
