"""Claude Code, Codex, Gemini CLI and opencode, played from recordings of the real programs."""

import json
import shlex
from pathlib import Path

import pytest

from support.repo import HONEST, SAMPLES

STREAMS = SAMPLES / "agent-streams"
RECORDINGS = json.loads((STREAMS / "index.json").read_text()) if STREAMS.exists() else []
KEYS = {
    "claude": "ANTHROPIC_API_KEY",
    "codex": "CODEX_API_KEY",
    "gemini": "GEMINI_API_KEY",
    "opencode": "OPENCODE_API_KEY",
    "cursor": "CURSOR_API_KEY",
}
# The exit code, the task's status and its attempts, how often the CLI ran, and a word of the message.
LANDS, FRUITLESS = (0, "completed", 1, 1, "landed"), (1, "failed", 1, 1, "no change")
EXPECTED = {
    "success": LANDS,
    "errors-then-success": LANDS,
    "max-turns": LANDS,
    "max-budget": FRUITLESS,
    "no-permission": FRUITLESS,
    "401": (2, "pending", 0, 1, "key was refused"),
    "no-key": (2, "pending", 0, 1, "has no key"),
    "unknown-model": (2, "pending", 0, 1, "`model`"),
    "root-refused": (2, "pending", 0, 1, "root/sudo"),
    "untrusted": (2, "pending", 0, 1, "trust"),
    "429": (3, "pending", 0, 3, "is busy"),
    "429-quota": (3, "pending", 0, 1, "quota is spent"),
    "429-usage-limit": (3, "pending", 0, 1, "quota is spent"),
}


def play(repo, cli, script, **agent):
    repo.configure(agent={"cli": cli, "command": [str(repo.agent(script))], **agent})
    repo.configure(limits={"max_retries": 1, "busy_wait": 0.1})
    repo.add_tasks("Greet")


def say(*events):
    return "\n".join(f"printf '%s\\n' {shlex.quote(json.dumps(event))}" for event in events)


@pytest.mark.parametrize("recording", RECORDINGS, ids=lambda each: each["stdout"])
def test_each_recording_has_its_outcome(repo, recording):
    stdout = STREAMS / recording["stdout"]
    stderr = stdout.with_suffix(".stderr.txt")
    script = [f"echo hi > web/{name}" for name in recording["files_created"]]
    script += [f"cat {stdout}", f"cat {stderr} >&2" * stderr.exists(), f"exit {recording['exit_code']}"]
    play(repo, recording["cli"], "\n".join(script))
    code, status, attempts, runs, word = EXPECTED[stdout.stem]

    said = " ".join(repo("run", code=code, **{KEYS[recording["cli"]]: "key-0123456789"}).text.split())

    assert (repo.task()["status"], repo.task()["attempts"], len(repo.runs)) == (status, attempts, runs)
    assert word in said
    assert bool(repo.agent_state().get("quotas")) == ("quota" in word)
    if status == "completed":
        assert repo("stats", "--json").json["spend"]["tokens"] > 0


@pytest.mark.parametrize(
    ("cli", "event"),
    [
        ("claude", {"type": "system", "subtype": "api_retry", "attempt": 1, "error_status": 401, "error": "refused"}),
        ("codex", {"type": "error", "message": "Reconnecting... 1/5 (unexpected status 401 Unauthorized)"}),
    ],
)
def test_a_cli_that_retries_a_401_is_stopped_at_once(repo, cli, event):
    play(repo, cli, f"{say(event)}\nsleep 1000")
    assert KEYS[cli] in repo("run", code=2, **{KEYS[cli]: "key-0123456789"}).text
    assert repo.task()["attempts"] == 0


def test_a_login_that_is_renewed_after_a_401_goes_on(repo):
    retry = {"type": "system", "subtype": "api_retry", "attempt": 1, "error_status": 401, "error": "refused"}
    play(repo, "claude", f"{say(retry)}\nsleep 0.3\n{HONEST}\n{say({'type': 'result', 'is_error': False})}")
    repo("run")
    assert repo.landings == ["web/web-1"]


def test_what_the_model_says_of_errors_is_no_error(repo):
    text = {"type": "text", "text": "status 401: You've hit your usage limit"}
    play(repo, "claude", f"{HONEST}\n{say({'type': 'assistant', 'message': {'content': [text]}})}\nexit 1")
    repo("run")
    assert repo.landings == ["web/web-1"]


def test_claudes_limit_pauses_until_the_time_that_it_names(repo):
    limit = {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": 4102444800}}
    result = {"type": "result", "is_error": True, "api_error_status": 429, "result": "Rate limited"}
    play(repo, "claude", f"{say(limit, result)}\nexit 1")
    repo("run", code=3)
    repo("run", code=3)
    assert (len(repo.runs), list(repo.agent_state()["quotas"])) == (1, ["claude"])


@pytest.mark.parametrize("cli", KEYS)
def test_a_cli_gets_its_own_key_and_no_other(repo, cli):
    others = [other for other in KEYS if other != cli]
    for other in others:
        repo.write({str(program := repo.folder / "bin" / other.replace("cursor", "cursor-agent")): "#!/bin/sh\n"})
        Path(program).chmod(0o755)
    repo.env["PATH"] = f"{repo.folder / 'bin'}:{repo.env['PATH']}"
    play(repo, cli, f'env > "$OUT/agent"\n{HONEST}', fallback=others, pass_env=["*_API_KEY"])
    repo.configure(web={"test": f"env > {repo.out}/gate"})

    repo("run", **{name: f"secret-of-{name}" for name in KEYS.values()})

    agent, gate = ((repo.out / name).read_text() for name in ("agent", "gate"))
    assert [name for name in KEYS.values() if name in agent] == [KEYS[cli]]
    assert "_API_KEY" not in gate
    assert f"HOME={repo.env['HOME']}\n" in agent, "a subscription login is kept there"


@pytest.mark.parametrize("cli", ["claude", "codex", "gemini", "opencode"])
def test_events_of_unexpected_shapes_are_passed_over(repo, cli):
    kinds = ("result", "assistant", "user", "error", "tool_use", "item.completed", "turn.failed", "step_finish")
    odd = [{"type": kind, "message": 3, "part": [], "item": None, "usage": "x", "stats": 1} for kind in kinds[1:]]
    play(repo, cli, f"{say(*odd, [], None)}\necho '{{\"type\":'\n{HONEST}")
    repo("run")
    assert repo.landings == ["web/web-1"]


def test_a_missing_cli_is_named_with_its_package_before_any_claim(repo):
    repo.configure(agent={"fallback": ["gemini"]})
    repo.add_tasks("Greet")
    repo.env["PATH"] = "/usr/bin:/bin"
    assert "npm install -g @google/gemini-cli" in repo("run", code=2).text
    assert "@google/gemini-cli" in repo("doctor", code=2).text
    assert repo.runs == []
