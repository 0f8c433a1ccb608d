"""`nightcrew test --deploy`: what it records, and what it deploys."""

import pytest

from support.repo import CHECK, finish, wait_for
from support.staging import pull_and_commit, results

pytestmark = pytest.mark.slow

SECRET = "staging-key-0123456789"


@pytest.fixture
def staging(repo):
    """Give `web` a deploy. Return a function that lists the first line of web/app.txt, as each deploy saw it."""
    repo.configure(web={"deploy": f"head -n 1 app.txt >> {repo.out}/staging"})
    return lambda: repo.noted("staging")


def test_a_red_component_has_one_issue_and_no_deploy_until_it_is_mended(repo, github, staging):
    repo.configure(web={"test": f"{CHECK} || {{ echo 'FAILED t.py::test_search - no'; exit 1; }}"})
    repo.commit({"web/app.txt": "BUG\n"})
    for _ in range(2):
        assert "Not deployed: web, since it is red" in repo("test", "--deploy", code=1).stdout
    [issue] = github.issues("all")
    assert "- `t.py::test_search`" in issue["body"]
    assert [label["name"] for label in issue["labels"]] == ["ai-agent"]
    assert staging() == []

    mended = pull_and_commit(repo, {"web/app.txt": "mended\n"})
    repo("test", "--deploy")
    assert issue["state"] == "closed"
    assert staging() == ["mended"]
    statuses = [status for status in github.statuses if status["context"] == "nightcrew/web"]
    assert statuses[0]["state"] == "failure"
    assert statuses[-1]["state"] == "success"
    assert statuses[-1]["commit"] == mended


@pytest.mark.parametrize("where", ["topic", "unpushed", "tag"])
def test_code_that_is_not_on_the_branch_is_not_recorded_filed_or_deployed(repo, github, staging, where):
    if where == "topic":
        repo.git("switch", "-qc", "topic")
    repo.commit({"backend/app.txt": "BUG\n"}, push=where != "unpushed")
    tip = repo.tip
    summary = repo("test", "--deploy", code=1, GITHUB_REF="refs/tags/v1" if where == "tag" else "").stdout
    assert "Not recorded" in summary
    assert repo.tip == tip
    assert github.items == []
    assert staging() == []


def test_uncommitted_work_is_tested_but_never_recorded_or_deployed(repo, staging):
    repo.write({"web/app.txt": "draft\n", "web/new.txt": "BUG\n"})
    status = repo.git("status", "--porcelain")
    assert results(repo, code=1)["web"] == "red"
    assert "ai_docs/agent/web/agent_state.json" not in repo.files()
    assert "uncommitted changes are left out" in repo("test", "--deploy").stderr
    assert staging() == ["one"]
    assert repo.git("status", "--porcelain") == status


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
    finish(first)
    finish(second)
    assert repo.noted("staging") == ["one", "two"]


def test_a_red_dependency_holds_the_deploy(repo, staging):
    repo.commit({"common/app.txt": "BUG\n"})
    assert "common, which it depends on, is red" in repo("test", "--deploy", code=1).stdout
    assert staging() == []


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
    assert results(repo, "web", "--deploy", code=code) == {"web": result}
    assert staging() == []


def test_the_deploy_alone_sees_its_secrets_and_gets_the_commit_as_it_is(repo, github):
    out = repo.out
    deploy = f"env > {out}/deploy; cat app.txt > {out}/sent; echo $STAGING_KEY; false"
    test = f"env > {out}/test; echo rewritten > app.txt"
    repo.configure(web={"test": test, "deploy": deploy, "deploy_env": ["STAGING_KEY"]})
    commit = repo.tip

    output = repo("test", "--deploy", code=1, STAGING_KEY=SECRET)

    assert f"STAGING_KEY={SECRET}" in repo.noted("deploy")
    assert f"NIGHTCREW_COMMIT={commit}" in repo.noted("deploy")
    assert "GITHUB_TOKEN" not in (out / "deploy").read_text()
    assert (out / "sent").read_text().startswith("one")

    for text in ((out / "test").read_text(), output.text, str(github.items), str(repo.agent_state())):
        assert SECRET not in text


def test_a_failed_deploy_is_an_issue_and_is_tried_again_until_it_works(repo, github):
    repo.configure(web={"deploy": f"test -e {repo.out}/up"})
    repo("test", "--deploy", code=1)
    assert github.titles() == ["web could not be deployed to staging"]

    (repo.out / "up").touch()
    assert "Deployed to staging: web" in repo("test", "--deploy").stdout
    assert github.titles() == []
    assert results(repo, "--deploy") == {}
