"""What a run makes of Claude Code, Codex, Gemini CLI and opencode, each played by a script."""

import pytest

from support.agent_recordings import KEY, KEYS, printing, use_as_cli
from support.repo import HONEST

CLAUDE_401 = {"type": "system", "subtype": "api_retry", "attempt": 1, "error_status": 401, "error": "refused"}
CODEX_401 = {"type": "error", "message": "Reconnecting... 1/5 (unexpected status 401 Unauthorized)"}


@pytest.mark.parametrize(("cli", "event"), [("claude", CLAUDE_401), ("codex", CODEX_401)])
def test_a_cli_that_retries_a_401_is_stopped_at_once(repo, cli, event):
    use_as_cli(repo, cli, f"{printing(event)}\nsleep 1000")

    stopped = repo("run", code=2, **{KEYS[cli]: KEY})

    assert KEYS[cli] in stopped.text
    assert repo.task()["attempts"] == 0


def test_a_login_that_is_renewed_after_a_401_goes_on(repo):
    success = {"type": "result", "is_error": False}
    use_as_cli(repo, "claude", f"{printing(CLAUDE_401)}\nsleep 0.3\n{HONEST}\n{printing(success)}")

    repo("run")

    assert repo.landings == ["web/web-1"]


def test_what_the_model_says_of_errors_is_no_error(repo):
    text = {"type": "text", "text": "status 401: You've hit your usage limit"}
    message = {"type": "assistant", "message": {"content": [text]}}
    use_as_cli(repo, "claude", f"{HONEST}\n{printing(message)}\nexit 1")

    repo("run")

    assert repo.landings == ["web/web-1"]


def test_claude_s_limit_pauses_it_until_the_time_that_it_names(repo):
    limit = {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": 4102444800}}
    result = {"type": "result", "is_error": True, "api_error_status": 429, "result": "Rate limited"}
    use_as_cli(repo, "claude", f"{printing(limit, result)}\nexit 1")

    repo("run", code=3)
    repo("run", code=3)

    assert len(repo.runs) == 1
    assert list(repo.agent_state()["quotas"]) == ["claude"]


def run_with_every_key(repo, cli):
    """Run with all other CLIs as fallbacks. The agent and the gate write their variables to $OUT."""
    others = [other for other in KEYS if other != cli]
    programs = repo.folder / "bin"
    programs.mkdir()
    for other in others:
        (programs / other.replace("cursor", "cursor-agent")).touch(0o755)
    repo.env["PATH"] = f"{programs}:{repo.env['PATH']}"
    use_as_cli(repo, cli, f'env > "$OUT/agent"\n{HONEST}', fallback=others, pass_env=["*_API_KEY"])
    repo.configure(web={"test": f"env > {repo.out}/gate"})
    repo("run", **{name: f"secret-of-{name}" for name in KEYS.values()})


@pytest.mark.parametrize("cli", KEYS)
def test_a_key_reaches_its_own_cli_and_nothing_else(repo, cli):
    run_with_every_key(repo, cli)

    agent_variables = (repo.out / "agent").read_text()
    assert [name for name in KEYS.values() if name in agent_variables] == [KEYS[cli]]
    assert "_API_KEY" not in (repo.out / "gate").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("cli", KEYS)
def test_a_cli_keeps_the_home_folder_that_has_its_login(repo, cli):
    run_with_every_key(repo, cli)

    assert f"HOME={repo.env['HOME']}\n" in (repo.out / "agent").read_text()


@pytest.mark.parametrize("cli", ["claude", "codex", "gemini", "opencode"])
def test_events_of_unexpected_shapes_are_passed_over(repo, cli):
    kinds = ("assistant", "user", "error", "tool_use", "item.completed", "turn.failed", "step_finish")
    odd = [{"type": kind, "message": 3, "part": [], "item": None, "usage": "x", "stats": 1} for kind in kinds]
    use_as_cli(repo, cli, f"{printing(*odd, [], None)}\necho '{{\"type\":'\n{HONEST}")

    repo("run")

    assert repo.landings == ["web/web-1"]


@pytest.mark.parametrize("command", ["run", "doctor"])
def test_a_missing_fallback_is_named_with_its_package_before_any_agent_starts(repo, command):
    repo.configure(agent={"fallback": ["gemini"]})
    repo.add_tasks("Greet")

    refused = repo(command, code=2, PATH="/usr/bin:/bin")

    assert "npm install -g @google/gemini-cli" in refused.text
    assert repo.runs == []
