"""The demo, the scripts, and what is generated from the code."""

import json
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import click
import jsonschema
import pytest

from nightcrew import launch
from nightcrew.cli.main import COMMANDS, load
from support.generated import generated
from support.repo import ROOT, Repo


def test_the_demo_needs_nothing_and_keeps_its_repository_when_asked(tmp_path):
    user = Repo(tmp_path)

    demo = user("demo", "--keep", cwd=tmp_path, TMPDIR=str(tmp_path), PATH="/usr/bin:/bin", MAX_RETRIES="1")

    assert "The agent is scripted" in demo.stdout
    assert "FAIL: test_ignores_letter_case" in demo.stderr
    user.root = Path(demo.stdout.split()[-1])
    user.remote = user.root.with_suffix(".git")
    assert user.landings == ["common/common-1", "web/web-1"]
    assert (user.task("common-1")["attempts"], user.task("web-1")["attempts"]) == (1, 2)


def test_the_demo_with_cursor_cleans_up_after_a_refused_key(cursor_repo):
    program = cursor_repo.folder / "home/.local/bin/cursor-agent"
    program.write_text(program.read_text().replace("FAKE_OUT", "FAKE_CURSOR=bad_key FAKE_OUT"))

    demo = cursor_repo("demo", "--agent", "cursor", code=2, TMPDIR=str(cursor_repo.folder))

    assert "refused the key" in demo.stderr
    assert "scripted" not in demo.stdout
    assert not list(cursor_repo.folder.glob("nightcrew-demo-*"))


@pytest.mark.parametrize("script", ["agent_orchestrator.py", "planning_agent.py", "nightcrew"])
def test_without_dependencies_a_script_prints_the_command_that_installs_them(repo, script):
    refused = repo("web", program=(sys.executable, "-S", str(ROOT / "tools/agent" / script)), code=2)
    assert f"-m pip install -r {ROOT}/tools/agent/requirements.txt" in refused.stderr


def test_the_launcher_and_the_pins_know_every_dependency():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    names = {re.split("[<>=]", line)[0] for line in declared}
    checked = {packages_distributions()[module][0].lower().replace("_", "-") for module in launch.MODULES}
    pins, test_pins = (
        set((ROOT / f"{each}/requirements.txt").read_text().splitlines()) for each in ("tools/agent", "tests")
    )

    assert checked == names <= {pin.partition("==")[0] for pin in pins}
    assert {pin.split()[0] for pin in pins} <= {pin.split()[0] for pin in test_pins}


@pytest.mark.parametrize("path", generated())
def test_generated_files_are_up_to_date(path):
    assert (ROOT / path).read_text("utf-8") == generated()[path], "run `make generated`"


def test_stored_state_fits_the_published_schemas(repo):
    repo.add_tasks("Task")
    repo("run")
    folder = repo.root / "ai_docs/agent/web"
    stored = [(name, (folder / f"{name}.json").read_text()) for name in ("task_list", "agent_state")]
    stored += [("event", line) for line in next(folder.glob("history/*")).read_text().splitlines()]
    for name, text in stored:
        jsonschema.validate(json.loads(text), json.loads((ROOT / f"docs/schemas/{name}.schema.json").read_text()))


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_help_with_an_example(name):
    command = load(name)
    assert command.help.splitlines()[0] == COMMANDS[name]
    for each in (command, *(command.commands.values() if isinstance(command, click.Group) else ())):
        assert "Example:" in each.help
