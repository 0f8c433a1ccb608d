"""The scripts, the pinned dependencies, and the files that are generated from the code."""

import re
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest

from nightcrew import launch
from support.generated import generated
from support.repo import ROOT


def declared_dependencies():
    requirements = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    return {re.split("[<>=]", requirement)[0] for requirement in requirements}


def pins(folder):
    """Return the `name==version` of each line of the folder's requirements.txt."""
    return {line.split()[0] for line in (ROOT / folder / "requirements.txt").read_text().splitlines()}


@pytest.mark.parametrize("script", ["agent_orchestrator.py", "planning_agent.py", "nightcrew"])
def test_without_dependencies_a_script_prints_the_command_that_installs_them(repo, script):
    refused = repo("web", program=(sys.executable, "-S", str(ROOT / "tools/agent" / script)), code=2)
    assert f"-m pip install -r {ROOT}/tools/agent/requirements.txt" in refused.stderr


def test_the_launcher_looks_for_every_dependency():
    distributions = packages_distributions()
    looked_for = {distributions[module][0].lower().replace("_", "-") for module in launch.MODULES}
    assert looked_for == declared_dependencies()


def test_every_dependency_is_pinned():
    assert declared_dependencies() <= {pin.partition("==")[0] for pin in pins("tools/agent")}


def test_the_tests_run_on_the_versions_that_users_get():
    assert pins("tools/agent") <= pins("tests")


@pytest.mark.parametrize("path", generated())
def test_generated_files_are_up_to_date(path):
    assert (ROOT / path).read_text("utf-8") == generated()[path], "run `make generated`"
