"""`nightcrew test`: what it takes, what it records, and what it deploys."""

import pytest

from support.repo import CHECK, finish, wait_for

pytestmark = pytest.mark.slow

BUG = {"web/app.txt": "BUG\n"}


def results(repo, *args, code=0, **env):
    return {c["name"]: c["result"] for c in repo("test", "--json", *args, code=code, **env).json["components"]}


def pull_and_commit(repo, files):
    repo.git("pull", "-q", "--rebase", "--autostash")
    repo.commit(files)
    return repo.git("rev-parse", "HEAD")


@pytest.fixture
def staging(repo):
    """What has been deployed: the first line of web/app.txt, each time."""
    log = repo.out / "staging"
    repo.configure(web={"deploy": f"head -n 1 app.txt >> {log}"})
    return lambda: log.read_text().split() if log.exists() else []


def test_only_what_changed_since_its_green_run_is_tested_in_a_clone_of_depth_one(repo):
    assert results(repo) == {"web": "green", "backend": "green", "common": "green"}
    tip = repo.tip
    assert results(repo) == {}
    assert results(repo, "web") == {"web": "green"}
    assert repo.tip == tip
    for number, (path, due) in enumerate(
        [
            ("common/app.txt", {"common", "web"}),
            ("backend/app.txt", {"backend"}),
            ("README.md", set()),
            ("shared.json", {"common", "web", "backend"}),
        ]
    ):
        pull_and_commit(repo, {path: "changed\n"})
        assert set(results(repo.clone(f"ci{number}", "--depth=1"))) == due


def test_since_reaches_back_from_a_clone_of_depth_one(repo):
    start = repo.tip
    repo.git("push", "-q", "origin", "main:old", "main:refs/tags/v1")
    repo.commit({"backend/a.txt": "a"})
    repo.commit({"web/a.txt": "a"})
    repo.git("push", "-q", "origin", "main:topic")
    both, everything = {"web", "backend"}, {"web", "backend", "common"}
    cases = {"HEAD~1": {"web"}, start: both, start[:10]: both, "old": both, "v1": both, "0" * 40: everything}
    for number, (since, due) in enumerate(cases.items()):
        assert set(results(repo.clone(f"ci{number}", "--depth=1", "-b", "topic"), "--since", since)) == due, since
    assert "names no commit" in repo("test", "--since=--upload-pack=x", code=2).stderr


def test_red_files_one_issue_that_names_the_tests_and_closes_when_mended(repo, github, staging):
    repo.configure(web={"test": f"{CHECK} || {{ echo 'FAILED t.py::test_search - no'; exit 1; }}"})
    repo.commit(BUG)
    for _ in range(2):
        assert "Not deployed: web, since it is red" in repo("test", "--deploy", code=1).stdout
    (issue,) = github.issues("all")
    assert "- `t.py::test_search`" in issue["body"]
    assert [label["name"] for label in issue["labels"]] == ["ai-agent"]
    assert staging() == []
    mended = pull_and_commit(repo, {"web/app.txt": "mended\n"})
    repo("test", "--deploy")
    assert (issue["state"], staging()) == ("closed", ["mended"])
    web = [(each["state"], each["commit"]) for each in github.statuses if each["context"] == "nightcrew/web"]
    assert (web[0][0], web[-1]) == ("failure", ("success", mended))


@pytest.mark.parametrize("where", ["topic", "unpushed", "tag"])
def test_only_the_branch_deploys_files_issues_or_counts(repo, github, staging, where):
    if where == "topic":
        repo.git("switch", "-qc", "topic")
    repo.commit({"backend/app.txt": "BUG\n"}, push=where != "unpushed")
    tip = repo.tip
    said = repo("test", "--deploy", code=1, GITHUB_REF="refs/tags/v1" if where == "tag" else "").stdout
    assert "Not recorded" in said
    assert (repo.tip, github.items, staging()) == (tip, [], [])


def test_uncommitted_work_is_tested_but_never_recorded_or_deployed(repo, staging):
    repo.write({"web/app.txt": "draft\n", "web/new.txt": "BUG\n"})
    status = repo.git("status", "--porcelain")
    assert results(repo, code=1)["web"] == "red"
    assert "ai_docs/agent/web/agent_state.json" not in repo.files()
    assert "uncommitted changes are left out" in repo("test", "--deploy").stderr
    assert (staging(), repo.git("status", "--porcelain")) == (["one"], status)


def test_an_older_commit_is_never_deployed_or_recorded_after_a_newer_one(repo, staging):
    repo.commit({"web/app.txt": "older\n", "backend/app.txt": "BUG\n"})
    slow = repo.clone("slow", "--depth=1")
    repo.commit({"web/app.txt": "newer\n", "backend/app.txt": "fine\n"})
    repo("test", "--deploy")
    pull_and_commit(repo, {"web/app.txt": "newest\n", "backend/app.txt": "finer\n"})
    slow.git("switch", "-q", "--detach")
    assert "staging has newer code" in slow("test", "--deploy", "--force", code=1).stdout
    assert staging() == ["newer"]
    assert "red" not in repo.agent_state("backend")


def test_a_newer_deploy_waits_for_the_one_under_way(repo):
    out = repo.out
    hold = f"if grep -q one app.txt; then touch {out}/started; until [ -e {out}/go ]; do sleep 0.05; done; fi"
    repo.configure(web={"deploy": f"{hold}; head -n 1 app.txt >> {out}/staging"})
    first = repo.clone("first").start("test", "web", "--deploy")
    wait_for((out / "started").exists)
    pull_and_commit(repo, {"web/app.txt": "two\n"})
    second = repo.start("test", "web", "--deploy")
    assert any(b"wait for another deploy" in line for line in second.stderr)
    (out / "go").touch()
    finish(first), finish(second)
    assert (out / "staging").read_text().split() == ["one", "two"]


def test_the_deploy_alone_sees_its_secrets_and_gets_the_commit_as_it_is(repo, github):
    secret, out = "staging-key-0123456789", repo.out
    deploy = f"env > {out}/deploy; cat app.txt > {out}/sent; echo $STAGING_KEY; test -e {out}/up"
    test = f"env > {out}/test; echo rewritten > app.txt"
    repo.configure(web={"test": test, "deploy": deploy, "deploy_env": ["STAGING_KEY"]})
    commit = repo.tip
    failed = repo("test", "--deploy", code=1, STAGING_KEY=secret)
    assert {f"STAGING_KEY={secret}", f"NIGHTCREW_COMMIT={commit}"} <= set((out / "deploy").read_text().split())
    assert secret not in (out / "test").read_text() + failed.text + str(github.items) + str(repo.agent_state())
    assert "GITHUB_TOKEN" not in (out / "deploy").read_text()
    assert (out / "sent").read_text().startswith("one")
    assert github.titles() == ["web could not be deployed to staging"]
    (out / "up").touch()
    assert "Deployed to staging: web" in repo("test", "--deploy", STAGING_KEY=secret).stdout
    assert github.titles() == []
    assert results(repo, "--deploy") == {}


def test_a_red_dependency_holds_the_deploy(repo, staging):
    repo.commit({"common/app.txt": "BUG\n"})
    assert "common, which it depends on, is red" in repo("test", "--deploy", code=1).stdout
    assert staging() == []


def test_the_summary_shows_coverage_of_this_run_only(repo):
    lcov = r"SF:a\nDA:1,1\nDA:2,1\nDA:3,0\nend_of_record\n"
    repo.commit({"backend/lcov.info": lcov.replace(r"\n", "\n")})
    repo.configure(web={"test": f"printf '{lcov}' > lcov.info", "coverage": "lcov.info"})
    repo.configure(backend={"coverage": "lcov.info"})
    run = repo("test", GITHUB_STEP_SUMMARY=str(repo.out / "summary"))
    assert run.stdout.count("coverage") == 1
    assert "coverage 66.6% (2 of 3 lines)" in (repo.out / "summary").read_text()
    assert "was not written by this run" in run.stderr


@pytest.mark.parametrize(
    ("command", "code", "result"),
    [
        ("""echo '<testsuite><testcase name="a"><failure/></testcase></testsuite>' > {report}""", 1, "red"),
        ("true {report}", 1, "red"),
        ("no-such-tool", 2, "red"),
        ("pytest -q", 0, "unchecked"),
    ],
)
def test_what_is_not_green_is_not_deployed(repo, staging, command, code, result):
    repo.configure(web={"test": command})
    assert (results(repo, "web", "--deploy", code=code), staging()) == ({"web": result}, [])


def test_offline_it_still_tests(repo):
    repo.git("remote", "set-head", "origin", "main")
    repo.remote.rename(repo.folder / "gone")
    assert "the remote cannot be reached" in repo("test").stdout
