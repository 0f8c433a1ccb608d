"""The agent and the gates under the real bubblewrap, on files that these tests make."""

import os
import shutil
import signal

import psutil
import pytest

from support.repo import HONEST, finish, still_running, wait_for

pytestmark = pytest.mark.slow


# These commands work in the sandbox too.
ALLOWED = {"tool": "tool", "git": "git log -1", "cache": "touch ~/cache/kept", "declared": "cat ~/docs/note"}


def write_private_files(repo):
    """Write made-up private files and a toolchain. Return the commands that must fail on them in the sandbox."""
    home = repo.folder / "home"
    tools = home / ".toolchain"
    repo.write(
        {
            "private.ignored": "mine",
            home / ".ssh/id_test": "key",
            home / ".git-credentials": "login",
            home / "docs/note": "note",
            tools / "lib/data": "data",
            tools / "bin/tool": f"#!/bin/sh\ncat {tools}/lib/data\n",
        }
    )
    (tools / "bin/tool").chmod(0o755)
    (home / "cache").mkdir()
    repo.env["PATH"] += f":{tools}/bin"
    return {
        "checkout": f"cat {repo.root}/private.ignored",
        "git-config": f"cat {repo.root}/.git/config",
        "ssh": "cat ~/.ssh/id_test",
        "git-credentials": "cat ~/.git-credentials",
        "processes": f"grep -q python /proc/{os.getpid()}/cmdline || grep -q pytest /proc/{os.getpid()}/cmdline",
        "write-tools": f"touch {tools}/lib/planted",
        "write-remote": f"touch {repo.remote}/planted",
    }


def probe(commands, notes):
    """Return a script that leaves a stray file at home, and notes the name of each command that works."""
    tries = [f"if ({command}) > /dev/null 2>&1; then echo {name}; fi" for name, command in commands.items()]
    return f"touch ~/stray; {{ {'; '.join(tries)}; }} > {notes}"


@pytest.mark.parametrize("sandbox", [True, False])
def test_only_without_the_sandbox_can_the_agent_and_the_gates_reach_private_files(repo, sandbox):
    commands = write_private_files(repo) | ALLOWED
    write_report = """echo '<testsuite><testcase name="a"/></testsuite>' > {report}"""
    repo.configure(
        agent={"sandbox": sandbox, "sandbox_caches": ["~/cache", str(repo.out)], "sandbox_readable": ["~/docs"]},
        web={"test": f"{probe(commands, repo.out / 'gate')}; {write_report}"},
    )
    repo.agent(f"{probe(commands, repo.out / 'agent')}; {HONEST}")
    repo.add_tasks("Task")

    repo("run")

    assert repo.landings == ["web/web-1"]
    reachable = list(ALLOWED if sandbox else commands)
    assert repo.noted("agent") == reachable
    assert repo.noted("gate") == reachable
    assert (repo.folder / "home/cache/kept").exists()
    assert (repo.folder / "home/stray").exists() == (not sandbox)


def test_a_sandboxed_agent_ends_with_its_supervisor(repo):
    repo.configure(agent={"sandbox": True, "sandbox_caches": [str(repo.out)]})
    repo.agent('setsid sleep 600 & touch "$OUT/started"; sleep 600')
    repo.add_tasks("Task")
    runner = repo.start("run")
    wait_for((repo.out / "started").exists)
    descendants = psutil.Process(runner.pid).children(recursive=True)

    runner.kill()
    finish(runner, -signal.SIGKILL)

    wait_for(lambda: not still_running(descendants))


@pytest.mark.parametrize("script", [None, "echo 'bwrap: No permissions to create new namespace' >&2; exit 1"])
def test_a_sandbox_that_cannot_start_stops_the_run(repo, script):
    repo.configure(agent={"sandbox": True})
    repo.add_tasks("Task")
    folder = repo.folder / "only"
    folder.mkdir()
    (folder / "git").symlink_to(shutil.which("git"))
    if script:
        (folder / "bwrap").write_text(f"#!/bin/sh\n{script}\n")
        (folder / "bwrap").chmod(0o755)

    assert "Install bubblewrap" in repo("run", code=2, PATH=str(folder)).stderr
    assert repo.runs == []
    assert repo.task()["attempts"] == 0
