"""Merging is git's own, both where git has `merge-tree --write-tree` and where it is too old for that."""

import pytest

from nightcrew.system.git.merge import merge
from nightcrew.system.git.repository import Repository
from support.git_objects import AUTHOR, contents
from support.repo import Repo

TEXT = b"one\ntwo\nthree\nfour\nfive\n"
OLD_GIT = 'case " $* " in *" merge-tree "*) echo "usage: git merge-tree" >&2; exit 129;; esac; exec $GIT "$@"'


@pytest.fixture(params=["merge-tree", "merge-recursive"])
def merged(request, tmp_path):
    """Return a function that merges two edits of a base, and gives the files and the conflicts."""
    repo = Repo(tmp_path).create({"README": "A checkout that must stay as it is.\n"}, remote=False)
    if request.param == "merge-recursive":
        repo.shim_git(OLD_GIT)
    repository = Repository.around(repo.root, repo.env)

    def merge_edits(base_files, our_edits, their_edits):
        base = repository.commit(None, {"other": b"other\n", **base_files}, "Base", AUTHOR)
        ours = repository.commit(base, our_edits, "Ours", AUTHOR)
        theirs = repository.commit(base, their_edits, "Theirs", AUTHOR)
        result = merge(repository, base, ours, theirs)
        files = contents(repository, repository.commit(theirs, result.files, "Merged", AUTHOR))
        assert files.pop("other") == b"other\n"
        assert repo.git("status", "--porcelain") == ""
        return files, result.conflicts

    return merge_edits


def test_edits_to_different_lines_are_joined(merged):
    files, conflicts = merged({"a": TEXT}, {"a": TEXT.replace(b"one", b"1")}, {"a": TEXT.replace(b"five", b"5")})

    assert files == {"a": b"1\ntwo\nthree\nfour\n5\n"}
    assert conflicts == []


def test_our_edit_follows_a_file_that_they_renamed(merged):
    files, conflicts = merged({"a": TEXT}, {"a": TEXT + b"six\n"}, {"a": None, "src/b": TEXT})

    assert files == {"src/b": TEXT + b"six\n"}
    assert conflicts == []


def test_their_edit_follows_a_file_that_we_renamed(merged):
    files, conflicts = merged({"a": TEXT}, {"a": None, "b": TEXT}, {"a": TEXT + b"six\n"})

    assert files == {"b": TEXT + b"six\n"}
    assert conflicts == []


def test_edits_to_one_line_leave_markers_that_name_both_sides(merged):
    files, conflicts = merged({"a": b"old\n"}, {"a": b"ours\n"}, {"a": b"theirs\n"})

    assert files == {"a": b"<<<<<<< your change\nours\n=======\ntheirs\n>>>>>>> the branch\n"}
    assert conflicts == ["a"]


def test_a_conflict_in_a_renamed_file_is_at_its_new_name(merged):
    ours = {"a": TEXT.replace(b"one", b"ours")}
    files, conflicts = merged({"a": TEXT}, ours, {"a": None, "b": TEXT.replace(b"one", b"1")})

    assert list(files) == ["b"]
    assert b"<<<<<<< your change" in files["b"]
    assert conflicts == ["b"]


def test_a_binary_file_in_conflict_holds_our_version(merged):
    files, conflicts = merged({"a": b"\0old"}, {"a": b"\0ours"}, {"a": b"\0theirs"})

    assert files == {"a": b"\0ours"}
    assert conflicts == ["a"]


def test_an_edit_to_a_file_that_they_deleted_is_a_conflict(merged):
    files, conflicts = merged({"a": TEXT}, {"a": TEXT + b"six\n"}, {"a": None})

    assert files == {"a": TEXT + b"six\n"}
    assert conflicts == ["a"]


def test_deleting_a_file_that_they_edited_is_a_conflict(merged):
    files, conflicts = merged({"a": TEXT}, {"a": None}, {"a": TEXT + b"six\n"})

    assert files == {"a": TEXT + b"six\n"}
    assert conflicts == ["a"]


def test_our_file_stays_where_they_made_a_folder(merged):
    files, conflicts = merged({}, {"a": b"ours\n"}, {"a/b": b"theirs\n"})

    assert files == {"a": b"ours\n"}
    assert conflicts == ["a"]


def test_our_folder_stays_where_they_made_a_file(merged):
    files, conflicts = merged({}, {"a/b": b"ours\n"}, {"a": b"theirs\n"})

    assert files == {"a/b": b"ours\n"}
    assert conflicts == ["a"]
