"""`nightcrew init`, and the workflows that it writes."""

import json
import re
import sys
import tomllib

import pytest
import yaml

from nightcrew.model.chain import DEVELOPMENT, PLANNING, TEST_DEPLOY
from support.repo import CONFIG, Repo
from support.screen import on_terminal

PROMPT = "ai_docs/agent/prompts/planning_prompt.md"


def package(name):
    return {f"{name}/package.json": {"name": name, "scripts": {"test": "node --test"}}}


@pytest.fixture
def fresh(tmp_path):
    return Repo(tmp_path).create({**package("web"), **package("on"), ".gitignore": "*.txt\nconfig/\n"})


def workflow(repo, name, folder=".github"):
    return yaml.load((repo.root / folder / "workflows" / name).read_text(), yaml.BaseLoader)


def job(repo, name):
    return next(iter(workflow(repo, name)["jobs"].values()))


def test_init_finds_components_and_is_safe_to_repeat(fresh):
    first = fresh("init", "--json").json
    assert (first["forge"], first["workflows"], first["kept"]) == (None, ".github/workflows", [])
    assert {CONFIG, PROMPT, "tools/agent/requirements.txt"} <= set(first["written"])
    assert set(tomllib.loads((fresh.root / CONFIG).read_text())["components"]) == {"web", "on"}
    assert "Everything is up to date" in fresh("init").stdout
    fresh.write(package("api"))
    fresh("init")
    options = workflow(fresh, PLANNING)["on"]["workflow_dispatch"]["inputs"]["component"]["options"]
    assert options == ["all", "api", "on", "web"]


def test_the_vendored_copy_is_whole_in_a_clone_and_runs_from_there(repo):
    repo.commit({".gitignore": "*.txt\nconfig/\n*.j2\n"})
    written = repo("init", "--json").json["written"]
    repo.git("add", "-A")
    repo.git("commit", "-qm", "Set up")
    repo.add_tasks("Add search")
    assert set(written) <= repo.files()
    assert not [name for name in written if re.search(r"/(test_.*|.*_test|conftest)\.py$", name)]
    repo.agent("echo four >> web/app.txt")
    clone = repo.clone("ci")
    clone("web", program=(sys.executable, "tools/agent/agent_orchestrator.py"))
    assert (repo.landings, clone.git("status", "--short")) == (["web/web-1"], "")
    assert list(clone.root.glob("tools/agent/nightcrew/flows/develop/__pycache__/task_run*"))


def test_edited_files_are_kept_and_named_until_forced(fresh):
    fresh("init")
    fresh.write({PROMPT: "Mine\n", CONFIG: "[limits]\nmax_retries = 7\nstale_after = '1h'\n"})
    assert sorted(fresh("init", "--json").json["kept"]) == [CONFIG, PROMPT]
    assert (fresh.root / PROMPT).read_text() == "Mine\n"
    fresh("init", "--force")
    assert (fresh.root / PROMPT).read_text() != "Mine\n"
    assert tomllib.loads((fresh.root / CONFIG).read_text())["limits"] == {"max_retries": 7, "stale_after": "1h"}


def test_a_checkout_with_other_line_endings_is_no_edit(fresh):
    fresh("init")
    fresh.write({PROMPT: (fresh.root / PROMPT).read_bytes().replace(b"\n", b"\r\n")})
    assert fresh("init", "--json").json["kept"] == []


def test_steps_in_the_marked_place_survive_new_options(fresh):
    fresh("init", "--runs-on=docker")
    path = fresh.root / ".github/workflows" / DEVELOPMENT
    path.write_text(path.read_text().replace("      # <<<", "      - run: make deps\n      # <<<"))
    assert fresh("init", "--image=node:16-bullseye", "--json").json["kept"] == []
    develop = job(fresh, DEVELOPMENT)
    assert (develop["runs-on"], develop["container"]) == ("docker", {"image": "node:16-bullseye"})
    assert develop["steps"][-2] == {"run": "make deps"}


@pytest.mark.parametrize(
    ("forge", "existing", "folder"),
    [
        ("forgejo", "", ".forgejo"),
        ("forgejo", ".github", ".github"),
        ("gitea", "", ".github"),
        ("gitea", ".gitea", ".gitea"),
        ("github", ".forgejo", ".github"),
    ],
)
def test_workflows_go_where_they_switch_nothing_off(fresh, forge, existing, folder):
    fresh.write({f"{existing}/workflows/ci.yml": "on: push\n"} if existing else {})
    fresh("init", f"--forge={forge}", "--source=https://example.invalid/n.git")
    assert [path.parts[-3] for path in fresh.root.glob(f".*/workflows/{PLANNING}")] == [folder]


def test_a_source_replaces_the_vendored_copy(fresh):
    fresh("init")
    fresh("init", "--source=git@example.invalid:crew/nightcrew.git")
    assert not [path for path in fresh.root.glob("tools/**/*") if path.is_file()]
    assert job(fresh, PLANNING)["steps"][1]["env"] == {"SOURCE": "git+ssh://git@example.invalid/crew/nightcrew.git"}


@pytest.mark.parametrize("option", ["--runs-on=a\nb: c", "--image=${{ secrets.X }}", "--source=https://u:hunter2@x/y"])
def test_values_that_would_not_stay_text_are_refused(fresh, option):
    refused = fresh("init", option, code=2)
    assert (option.partition("=")[0] in refused.stderr, "hunter2" in refused.text) == (True, False)
    assert fresh.git("status", "--short") == ""


def test_each_workflow_has_its_triggers_rights_and_secrets_and_no_more(repo):
    repo.configure(agent={"cli": "cursor", "command": []})
    repo.configure(web={"deploy": "./d.sh", "deploy_env": ["STAGING_KEY"], "copy_files": [".env.test"]})
    repo("init", "--schedule")
    expected = {
        PLANNING: ("Planning", "schedule", "actions", "CURSOR_API_KEY"),
        DEVELOPMENT: ("Development", "schedule", "actions", "CURSOR_API_KEY"),
        TEST_DEPLOY: ("Test & Deploy", "push", "statuses", "STAGING_KEY"),
    }
    for name, (title, trigger, right, secret) in expected.items():
        parsed, steps = workflow(repo, name), job(repo, name)["steps"]
        assert (parsed["name"], set(parsed["on"])) == (f"AI Agent - {title}", {"workflow_dispatch", trigger})
        assert set(parsed["permissions"]) == {"contents", "issues", right}
        assert steps[0]["with"] == {"persist-credentials": "false"}
        assert not any("${{" in step.get("run", "") for step in steps)
        assert "secrets." not in json.dumps(steps[:-1])
        assert {"CURSOR_API_KEY", "STAGING_KEY"} & set(steps[-1]["env"]) == {secret}
        assert "NIGHTCREW_FILE_WEB_ENV_TEST" in steps[-1]["env"]
    assert job(repo, DEVELOPMENT)["steps"][-1]["env"]["MAX_RETRIES"] == "${{ vars.MAX_RETRIES || secrets.MAX_RETRIES }}"


def test_workflows_provide_the_toolchain_and_only_agents_get_the_cli(fresh):
    fresh("init")
    for name, installs in ((DEVELOPMENT, ["Node", "the Cursor CLI"]), (TEST_DEPLOY, ["Node"])):
        assert [step["name"].removeprefix("Install ") for step in job(fresh, name)["steps"][2:-1]] == installs


def test_questions_are_asked_on_a_terminal(fresh):
    on_terminal(fresh, "init", "--forge=gitea", typed="\ndocker\ny\n")
    assert (job(fresh, PLANNING)["runs-on"], "schedule" in workflow(fresh, PLANNING)["on"]) == ("docker", True)


@pytest.mark.parametrize("edited", [True, False])
def test_runners_raises_the_limit_and_widens_the_development_workflow(repo, edited):
    config = repo.root / "ai_docs/agent/config.toml"
    config.write_text("# Mine\n" + config.read_text()) if edited else config.unlink()

    repo("init", "--runners", "3")
    repo("init")

    assert tomllib.loads(config.read_text())["limits"]["max_runners"] == 3
    assert config.read_text().startswith("# Mine") == edited
    job = yaml.safe_load((repo.root / ".github/workflows/agent-development.yml").read_text())["jobs"]["develop"]
    assert job["strategy"] == {"fail-fast": False, "matrix": {"runner": [1, 2, 3]}}


@pytest.mark.parametrize(
    ("cli", "package", "key"),
    [
        ("claude", "@anthropic-ai/claude-code@", "ANTHROPIC_API_KEY"),
        ("codex", "@openai/codex@", "CODEX_API_KEY"),
        ("gemini", "@google/gemini-cli@", "GEMINI_API_KEY"),
        ("opencode", "opencode-ai@", "OPENCODE_API_KEY"),
    ],
)
def test_the_workflows_install_the_agent_and_give_it_its_key(fresh, cli, package, key):
    assert key in fresh("init", "--agent", cli).stdout
    development, testing = (json.dumps(job(fresh, name)) for name in (DEVELOPMENT, TEST_DEPLOY))
    assert (package in development, f"secrets.{key}" in development) == (True, True)
    assert "CURSOR" not in development
    assert (package in testing, key in testing) == (False, False)


def test_the_workflows_know_every_agent_of_the_config_and_what_notify_needs(repo):
    repo.configure(agent={"fallback": ["codex"], "escalate": "gemini"}, review={"cli": "claude"}, notify="curl $HOOK")
    repo("init")
    development = json.dumps(job(repo, DEVELOPMENT))
    for wanted in ("@openai/codex@", "gemini-cli@", "claude-code@", "secrets.HOOK", "secrets.GEMINI_API_KEY"):
        assert wanted in development
