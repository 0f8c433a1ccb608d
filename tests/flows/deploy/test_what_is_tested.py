"""`nightcrew test` takes the components that have changed."""

import pytest

from support.staging import pull_and_commit, results

pytestmark = pytest.mark.slow


def test_what_was_green_is_tested_again_only_when_it_is_named(repo):
    assert results(repo) == {"web": "green", "backend": "green", "common": "green"}
    tip = repo.tip

    assert results(repo) == {}
    assert results(repo, "web") == {"web": "green"}
    assert repo.tip == tip


def test_only_what_changed_since_its_green_run_is_tested_in_a_clone_of_depth_one(repo):
    due_after_changing = {
        "common/app.txt": {"common", "web"},
        "backend/app.txt": {"backend"},
        "README.md": set(),
        "shared.json": {"common", "web", "backend"},
    }
    repo("test")

    for number, (path, due) in enumerate(due_after_changing.items()):
        pull_and_commit(repo, {path: "changed\n"})
        assert set(results(repo.clone(f"ci{number}", "--depth=1"))) == due, path


@pytest.mark.parametrize(
    ("since", "due"),
    [
        ("HEAD~1", {"web"}),
        ("{start}", {"web", "backend"}),
        ("{start:.10}", {"web", "backend"}),
        ("old", {"web", "backend"}),
        ("v1", {"web", "backend"}),
        ("0" * 40, {"web", "backend", "common"}),
    ],
)
def test_since_reaches_back_from_a_clone_of_depth_one(repo, since, due):
    start = repo.tip
    repo.git("push", "-q", "origin", "main:old", "main:refs/tags/v1")
    repo.commit({"backend/a.txt": "a"})
    repo.commit({"web/a.txt": "a"})
    repo.git("push", "-q", "origin", "main:topic")
    clone = repo.clone("ci", "--depth=1", "-b", "topic")

    assert set(results(clone, "--since", since.format(start=start))) == due


def test_since_is_never_taken_for_an_option_of_git(repo):
    assert "names no commit" in repo("test", "--since=--upload-pack=x", code=2).stderr


def test_the_summary_shows_coverage_of_this_run_only(repo):
    lcov = r"SF:a\nDA:1,1\nDA:2,1\nDA:3,0\nend_of_record\n"
    repo.commit({"backend/lcov.info": lcov.replace(r"\n", "\n")})
    repo.configure(web={"test": f"printf '{lcov}' > lcov.info", "coverage": "lcov.info"})
    repo.configure(backend={"coverage": "lcov.info"})
    output = repo("test", GITHUB_STEP_SUMMARY=str(repo.out / "summary"))
    assert output.stdout.count("coverage") == 1
    assert "coverage 66.6% (2 of 3 lines)" in (repo.out / "summary").read_text()
    assert "was not written by this run" in output.stderr


def test_offline_it_still_tests(repo):
    repo.git("remote", "set-head", "origin", "main")
    repo.remote.rename(repo.folder / "gone")
    assert "the remote cannot be reached" in repo("test").stdout
