"""The real Claude Code, Codex, Gemini CLI and opencode, with a scripted model behind them."""

import json
import time

import psutil
import pytest

from support.model_server import ModelServer, Shell, Write
from support.repo import ROOT, finish, toml, wait_for

pytestmark = pytest.mark.slow

KEY = "key-of-the-scripted-model"


def claude(repo, url):
    repo.env |= {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": url, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
    return "auto"


def codex(repo, url):
    provider = {"name": "scripted", "base_url": f"{url}/v1", "env_key": "CODEX_API_KEY", "wire_api": "responses"}
    config = {"model_provider": "scripted", "model_providers": {"scripted": provider}}
    quiet = {"check_for_update_on_startup": False, "analytics": {"enabled": False}, "features": {"plugins": False}}
    repo.write({f"{repo.env['HOME']}/.codex/config.toml": toml(config | quiet)})
    repo.env["CODEX_API_KEY"] = KEY
    return "scripted"


def gemini(repo, url):
    settings = {
        # A key alone selects this, unless the address is changed too.
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    }
    repo.write({f"{repo.env['HOME']}/.gemini/settings.json": settings})
    repo.env |= {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": url}
    return "gemini-2.5-flash"


def opencode(repo, url):
    options = {"baseURL": f"{url}/v1", "apiKey": "{env:SCRIPTED_API_KEY}"}
    provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"m": {}}}
    repo.env |= {f"OPENCODE_DISABLE_{each}": "1" for each in ("MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS")}
    repo.env |= {"SCRIPTED_API_KEY": KEY, "OPENCODE_CONFIG_CONTENT": json.dumps({"provider": {"scripted": provider}})}
    return "scripted/m"


@pytest.fixture(params=[claude, codex, gemini, opencode])
def model(request, repo):
    with ModelServer() as server:
        repo.env["PATH"] += f":{ROOT / '.e2e/agents/node_modules/.bin'}"
        # Whatever else a CLI wants to fetch ends at the scripted server, which is no proxy.
        repo.env |= {"HTTPS_PROXY": server.url, "NO_PROXY": "127.0.0.1"}
        repo.configure(agent={"cli": request.param.__name__, "command": [], "model": request.param(repo, server.url)})
        yield server
        server.shutdown()


def test_a_task_is_planned_written_checked_and_landed(repo, model):
    plan = json.dumps({"tasks": [{"title": "Greet the reader", "acceptance_criteria": ["It says hello"]}]})
    planning = [Write(".nightcrew/plan.json", plan)]
    work = [Write("web/hello.txt", "hello"), Shell("echo $((6 * 7)) > web/shell.txt")]
    model.script = lambda text: planning if "plan.json" in text else work
    repo.commit({"web/tasks.md": "- [ ] Greet the reader"})
    repo.configure(web={"test": "test ! -e hello.txt || grep 42 shell.txt"})

    repo("plan", "web")
    repo("run")

    assert (repo.landings, repo.task()["title"], repo.task()["attempts"]) == (["web/web-1"], "Greet the reader", 1)
    assert (repo.file("web/hello.txt"), repo.file("web/shell.txt")) == ("hello", "42")
    assert repo.published("diff", "--name-only", f"{repo.task()['evidence']['commit']}^!").count("\n") == 1
    assert {each.removeprefix("Bearer ") for each in model.credentials} == {KEY}
    # Five answers of 110 tokens each.
    assert repo("stats", "--json").json["spend"]["tokens"] == 550


def test_a_401_costs_no_attempt(repo, model):
    model.status = 401
    repo.add_tasks("Greet")

    assert "key was refused" in " ".join(repo("run", code=2).text.split())

    assert (repo.task()["status"], repo.task()["attempts"]) == ("pending", 0)
    assert 0 < len(model.credentials) < 5, "left alone, some try ten times"


def test_a_hung_shell_tool_leaves_no_process(repo, model):
    seconds = str(10**6 + time.time_ns() % 10**9)
    model.script = lambda text: [Shell(f"setsid sleep {seconds} & trap '' TERM; sleep {seconds}")]
    repo.configure(limits={"max_retries": 1, "idle_timeout": 20, "gate_timeout": 5})
    repo.add_tasks("Hang")

    def sleepers():
        return [each for each in psutil.process_iter(["cmdline"]) if each.info["cmdline"] == ["sleep", seconds]]

    run = repo.start("run")
    wait_for(lambda: len(sleepers()) == 2)
    family = psutil.Process(run.pid).children(recursive=True)

    assert "The agent was stopped" in finish(run, code=1).text
    assert sleepers() == []
    assert [each for each in family if each.is_running() and each.status() != psutil.STATUS_ZOMBIE] == []
