"""Small repositories and generated edits, for tests that call the git layer in-process."""

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from nightcrew.system.git.repository import Repository
from support.repo import Repo

AUTHOR = "Ada <ada@example.com>"


def has_no_file_inside_a_file(files):
    written = [path for path, content in files.items() if content]
    return not any(inner.startswith(f"{outer}/") for outer in written for inner in written)


# "a.b" and "a-" sort between the file "a" and the folder "a".
paths = st.lists(st.sampled_from(["a", "a.b", "a-", "卡 \n*"]), min_size=1, max_size=3).map("/".join)
edits = st.dictionaries(paths, st.sampled_from([None, b"one", b"two"]), max_size=5).filter(has_no_file_inside_a_file)
in_one_repository = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=25)


def new_repository(folder, *options):
    repo = Repo(folder)
    repo.root.mkdir()
    repo.git("init", "-q", *options)
    return Repository.around(repo.root, repo.env)


def applied(files, edit):
    """Return the files after an edit, in which a file takes the place of a folder, and a folder that of a file."""
    result = files | edit
    for new in (path for path in edit if edit[path]):
        for old in files:
            if new.startswith(f"{old}/") or old.startswith(f"{new}/"):
                result[old] = None
    return {path: content for path, content in result.items() if content}


def contents(repository, commit):
    return {
        path: repository.git("cat-file", "blob", entry.id).stdout for path, entry in repository.entries(commit).items()
    }
