"""The agent and the gates under the real bubblewrap, on files that these tests make."""

import os
import shutil

import psutil
import pytest

from support.repo import HONEST, finish, wait_for

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("sandbox", [True, False])
def test_what_the_agent_and_the_gates_can_reach(repo, sandbox):
    home, tools = repo.folder / "home", repo.folder / "home/.toolchain"
    files = {".ssh/id_test": "key", ".git-credentials": "login", ".toolchain/lib/data": "data", "docs/note": "note"}
    repo.write({str(home / name): text for name, text in files.items()} | {"private.ignored": "mine"})
    repo.write({str(tools / "bin/tool"): f"#!/bin/sh\ncat {tools}/lib/data\n"})
    (tools / "bin/tool").chmod(0o755)
    repo.env["PATH"] += f":{tools}/bin"
    refused = {
        "checkout": f"cat {repo.root}/private.ignored",
        "git-config": f"cat {repo.root}/.git/config",
        "ssh": "cat ~/.ssh/id_test",
        "git-credentials": "cat ~/.git-credentials",
        "processes": f"grep -q python /proc/{os.getpid()}/cmdline || grep -q pytest /proc/{os.getpid()}/cmdline",
        "write-tools": f"touch {tools}/lib/planted",
        "write-remote": f"touch {repo.remote}/planted",
    }
    allowed = {"tool": "tool", "git": "git log -1", "cache": "touch ~/cache/kept", "declared": "cat ~/docs/note"}
    tries = (f"if ({command}) > /dev/null 2>&1; then echo {name}; fi" for name, command in (refused | allowed).items())
    probe = f"touch ~/stray; {{ {'; '.join(tries)}; }} >"
    (home / "cache").mkdir()
    repo.configure(
        agent={"sandbox": sandbox, "sandbox_caches": ["~/cache", str(repo.out)], "sandbox_readable": ["~/docs"]},
        web={"test": f"{probe} {repo.out}/gate; echo '<testsuite><testcase name=\"a\"/></testsuite>' > {{report}}"},
    )
    repo.agent(f"{probe} $OUT/agent; {HONEST}")
    repo.add_tasks("Task")

    repo("run")

    assert repo.landings == ["web/web-1"]
    for who in ("agent", "gate"):
        assert (repo.out / who).read_text().split() == list(allowed if sandbox else refused | allowed)
    assert ((home / "cache/kept").exists(), (home / "stray").exists()) == (True, not sandbox)


def test_a_sandboxed_agent_ends_with_its_supervisor(repo):
    repo.configure(agent={"sandbox": True, "sandbox_caches": [str(repo.out)]})
    repo.agent('setsid sleep 600 & touch "$OUT/started"; sleep 600')
    repo.add_tasks("Task")
    run = repo.start("run")
    wait_for((repo.out / "started").exists)
    descendants = psutil.Process(run.pid).children(recursive=True)

    run.kill()
    finish(run, -9)

    wait_for(lambda: not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in descendants))


@pytest.mark.parametrize("script", [None, "echo 'bwrap: No permissions to create new namespace' >&2; exit 1"])
def test_a_sandbox_that_cannot_start_stops_the_run(repo, script):
    repo.configure(agent={"sandbox": True})
    repo.add_tasks("Task")
    (folder := repo.folder / "only").mkdir()
    (folder / "git").symlink_to(shutil.which("git"))
    if script:
        (folder / "bwrap").write_text(f"#!/bin/sh\n{script}\n")
        (folder / "bwrap").chmod(0o755)

    assert "Install bubblewrap" in repo("run", code=2, PATH=str(folder)).stderr
    assert (repo.runs, repo.task()["attempts"]) == ([], 0)
