"""A `verify` whose program is missing costs one agent run at most."""

import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from nightcrew.judge.gates import GateRun
from nightcrew.judge.missing_program import missing_program
from support.repo import HONEST


def missing_for(command, folder):
    (folder / "Makefile").write_text("check:\n\t@no-such-tool\n")
    (folder / "package.json").write_text('{"scripts": {"e2e": "no-such-tool"}}')
    (folder / "imports.py").write_text("import no_such_module\n")
    (folder / "imports.js").write_text("require('./no-such-file');\n")
    (folder / "plain.sh").write_text("true\n")
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    env = {"PATH": path, "HOME": str(folder), "npm_config_update_notifier": "false"}
    log = folder / "log"
    with log.open("w") as file:
        code = subprocess.run(command, shell=True, cwd=folder, env=env, stdout=file, stderr=file).returncode
    missing = missing_program(GateRun("web", "verify", command, code, 0, log.read_text(), log))
    return missing and str(missing)


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("command", "missing"),
    [
        ("no-such-tool --all", "the program `no-such-tool`"),
        ("A=1 env no-such-tool", "the program `no-such-tool`"),
        ("no-such-tool | grep -q 4", "the program `no-such-tool`"),
        ("no-such-tool 2> /dev/null", "a program that it calls"),
        ("./bin/check", "the script `bin/check`"),
        ("sh check.sh", "the script `check.sh`"),
        ("bash 'my check.sh'", "the script `my check.sh`"),
        ("python tools/check.py", "the script `tools/check.py`"),
        ("python -m no_such_module", "the module `no_such_module`"),
        ("python -m no_such_module.cli", "the module `no_such_module`"),
        ("python imports.py", None),
        ("./plain.sh", None),
        ("grep -q a no-such-file", None),
        ("echo 'user: ada: not found'; false", None),
        slow("make check", "the program `no-such-tool`"),
        slow("make other", "the script `other`"),
        slow("npm run e2e", "the program `no-such-tool`"),
        slow("npm run other", "the script `other`"),
        slow("node check.js", "the script `check.js`"),
        slow("node imports.js", None),
    ],
)
def test_what_a_command_lacks_is_named(tmp_path, command, missing):
    assert missing_for(command, tmp_path) == missing


@pytest.fixture(scope="module")
def night(new_repo):
    """Two runs have had four tasks whose `verify` cannot start on the base, and one that can."""
    repo = new_repo()
    repo.commit({"web/old.sh": "test -e web-5.txt\n"})
    verifies = ["no-such-tool --all", "sh forgotten.sh", "sh written.sh", "sh typo.sh", "sh old.sh"]
    repo.add_tasks(*({"title": verify, "verify": verify} for verify in verifies))
    repo.agent(f"""
        {HONEST}
        case $NIGHTCREW_TASK/$NIGHTCREW_ATTEMPT in
            web-3/1) echo true > web/written.sh;;
            web-4/1) echo ture > web/typo.sh;;
            web-4/2) echo true > web/typo.sh;;
            web-5/1) mv web/old.sh web/moved.sh;;
            web-5/2) mv web/moved.sh web/old.sh;;
        esac
    """)
    repo("run", code=1)
    repo("run")
    return SimpleNamespace(repo=repo, tasks=repo.tasks(), runs=repo.runs)


@pytest.mark.parametrize(("task_id", "name"), [("web-1", "`no-such-tool`"), ("web-2", "`forgotten.sh`")])
def test_a_missing_program_costs_one_agent_run_and_is_named(night, task_id, name):
    task = night.tasks[task_id]
    assert night.runs.count(task_id) == 1
    assert task["status"] == "failed"
    assert f"{name} is missing" in task["reason"]
    assert f"task edit web/{task_id} --verify" in task["reason"]
    assert f"web/{task_id}.txt" in night.repo.files(task["kept_branch"])


def test_the_task_may_write_the_script_and_mend_its_own_slips(night):
    assert night.runs[2:] == ["web-3", "web-4", "web-4", "web-5", "web-5"]
    assert [task["status"] for task in night.tasks.values()][2:] == ["completed"] * 3


def test_the_advice_lands_the_kept_work_with_no_agent(night):
    night.repo("task", "edit", "web-1", "--verify", "test -e web-1.txt")
    night.repo("task", "approve", "web-1")

    assert night.repo.task()["status"] == "completed"
    assert night.repo.runs == night.runs
