"""`nightcrew doctor` tries an agent's key or login, where that costs nothing."""

from support.agent_recordings import use_as_cli


def agent_check(repo, code):
    checks = repo("doctor", "--no-gates", "--json", code=code).json["checks"]
    [check] = [check for check in checks if check["name"] == "agent"]
    return check


def test_a_login_that_works_is_confirmed(repo):
    use_as_cli(repo, "codex", "exit 0")
    assert "it has a key or a login" in agent_check(repo, code=0)["detail"]


def test_a_missing_login_is_named(repo):
    use_as_cli(repo, "codex", "echo Not logged in; exit 1")
    assert "Codex has no key" in agent_check(repo, code=2)["detail"]


def test_a_check_that_fails_for_no_known_reason_is_named(repo):
    use_as_cli(repo, "cursor", "exit 1")
    assert "models` failed" in agent_check(repo, code=2)["detail"]
