"""The objects that are written and compared in-process are what git itself would give."""

import os
import stat

import pytest
from hypothesis import given

from nightcrew.system.git.trees import Change, Entry
from support.git_objects import AUTHOR, applied, contents, edits, in_one_repository, new_repository


@pytest.fixture(params=["sha1", "sha256"])
def repository(request, tmp_path):
    return new_repository(tmp_path, f"--object-format={request.param}")


def change_in(line, path):
    old_mode, new_mode, old_id, new_id, kind = line[1:].split()
    old = Entry(old_mode, old_id) if kind != "A" else None
    new = Entry(new_mode, new_id) if kind != "D" else None
    return Change(path, old, new)


@in_one_repository
@given(first=edits, second=edits)
def test_a_commit_holds_its_edits_in_a_form_that_git_accepts(repository, first, second):
    old = repository.commit(None, first, "First", AUTHOR)
    new = repository.commit(old, second, "Second", AUTHOR)

    assert list(repository.entries(new)) == repository.git("ls-tree", "-r", "-z", "--name-only", new).fields
    assert contents(repository, new) == applied(applied({}, first), second)
    assert repository.git.attempt("fsck", "--strict", new).ok


@in_one_repository
@given(first=edits, second=edits)
def test_the_differences_between_commits_are_gits_own(repository, first, second):
    old = repository.commit(None, first, "First", AUTHOR)
    new = repository.commit(old, second, "Second", AUTHOR)

    fields = repository.git("diff-tree", "-r", "-z", old, new).fields
    assert repository.changes(old, new) == list(map(change_in, fields[::2], fields[1::2]))


def test_objects_are_as_shared_as_their_repository(tmp_path):
    repository = new_repository(tmp_path, "--shared=group")
    umask = os.umask(0o077)
    try:
        blob = repository.write(b"For the team").id
    finally:
        os.umask(umask)

    file = repository.git_dir / "objects" / blob[:2] / blob[2:]
    assert file.stat().st_mode & stat.S_IRGRP
    assert file.parent.stat().st_mode & stat.S_IRWXG == stat.S_IRWXG


def test_ancestors_are_found_near_and_far_and_only_in_one_direction(repository):
    chain = [repository.commit(None, {"app": b"0"}, "Start", AUTHOR)]
    for number in range(1, 7):
        chain.append(repository.commit(chain[-1], {"app": b"%d" % number}, "Next", AUTHOR))
    sibling = repository.commit(chain[-2], {"other": b""}, f"Aside\n\nparent {chain[-1]}", AUTHOR)

    assert all(repository.is_ancestor(commit, chain[-1]) for commit in chain)
    assert not repository.is_ancestor(chain[-1], chain[-2])
    assert not repository.is_ancestor(chain[-1], sibling)
