"""Runs a `nightcrew` command as a fork of `fork_server.py`: a real process, which only skips the imports."""

import atexit
import json
import subprocess
import sys
import threading
from functools import cache
from pathlib import Path

# Python reads these as it starts, so a server holds for one set of their values.
_START_UP_VARIABLES = ("PYTHONPATH", "COVERAGE_PROCESS_CONFIG")


def can_fork(environment):
    """Say whether a fork would behave as a fresh start with these variables does."""
    changes_python = any(name.startswith(("PYTHON", "LC_", "TZ")) for name in environment)
    is_main_thread = threading.current_thread() is threading.main_thread()
    return is_main_thread and environment.get("LANG") == "C.UTF-8" and not changes_python


def run_in_fork(words, folder, environment):
    """Run a command to its end, and return its exit code, its stdout and its stderr."""
    server = _server(tuple((name, environment[name]) for name in _START_UP_VARIABLES if name in environment))
    command = {"words": list(map(str, words)), "folder": str(folder), "environment": environment}
    print(json.dumps(command, default=str), file=server.stdin, flush=True)
    result = json.loads(server.stdout.readline())
    return result["exit_code"], bytes.fromhex(result["stdout"]), bytes.fromhex(result["stderr"])


@cache
def _server(variables):
    """Start a server, which stays until this process ends."""
    server = subprocess.Popen(
        [sys.executable, "-P", "-X", "utf8", str(Path(__file__).with_name("fork_server.py"))],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=dict(variables),
        text=True,
    )
    atexit.register(server.communicate)
    return server
