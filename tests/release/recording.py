"""Opens the repository that a release wrote, as its user would find it after an upgrade."""

import json
import re
import shlex
import subprocess
from pathlib import Path

from support.forks import run_in_fork
from support.repo import GIT, HONEST, Repo

HERE = Path(__file__).parent
RECORDING = HERE / "0.1.0"
STREAM = "repository.fast-export"
MEMOS = ".git/nightcrew/memos"
# Stands for the temporary folder, in every recorded path.
FOLDER = "<folder>"
# A killed run's work has no ref, and a stream can only carry commits that have one.
UNREFERENCED = "refs/unreferenced/work"


def recorded(name, recording=RECORDING):
    return json.loads((recording / name).read_text("utf-8"))


def new_repo(folder):
    """Return a `Repo` whose agent is found on the PATH, so that its config holds no path."""
    repo = Repo(folder)
    repo.env["PATH"] = f"{folder}:{repo.env['PATH']}"
    repo.agent(HONEST)
    return repo


def open_recording(folder, recording=RECORDING):
    """Rebuild the remote and the checkout in `folder`, with the commit ids that they had.

    One commit is added, which keeps both claims alive whatever today's date is.
    """
    repo = new_repo(folder)
    repo.git("init", "-q", "--bare", "-b", "main", str(repo.remote), cwd=folder)
    stream = (recording / STREAM).read_bytes()
    subprocess.run([GIT, "fast-import", "--quiet"], input=stream, cwd=repo.remote, env=repo.env, check=True)
    repo.git("clone", "-q", repo.remote.as_uri(), str(repo.root), cwd=folder)
    repo.git("config", "user.name", "Ada")
    repo.git("fetch", "-q", "origin", UNREFERENCED)
    repo.published("update-ref", "-d", UNREFERENCED)
    for memo in (recording / "memos").glob("*/*"):
        text = memo.read_text("utf-8").replace(FOLDER, str(folder))
        repo.write({f"{MEMOS}/{memo.parent.name}/{memo.name}": text})
    _set_expiry(repo, ["backend", "common"], "2999-01-01T00:00:00Z")
    return repo


def expire_claim(repo, component):
    _set_expiry(repo, [component], "2000-01-01T00:00:00Z")


def _set_expiry(repo, components, moment):
    """Change when the components' claims end, and no other byte."""
    paths = [f"ai_docs/agent/{component}/agent_state.json" for component in components]
    if "common" in components:
        paths.append("ai_docs/agent/global_lock.json")
    texts = {path: (repo.root / path).read_text("utf-8") for path in paths}
    repo.commit({path: re.sub(r'(?<="expires": ")[^"]+', moment, text) for path, text in texts.items()})


def answer(repo, line):
    """Run a command line that must succeed, and return its JSON."""
    [result] = run_all(repo, [f"{line} --json"])
    assert result["exit_code"] == 0, result["stderr"]
    return json.loads(result["stdout"])


def run_all(repo, lines):
    """Run command lines in turn, and return each one's result. As in a shell, `NAME=VALUE` may come first."""
    results = []
    for line in lines:
        words = shlex.split(line)
        environment = dict(repo.env)
        while "=" in words[0]:
            name, _, value = words.pop(0).partition("=")
            environment[name] = value
        exit_code, stdout, stderr = run_in_fork(words, repo.root, environment)
        results.append({"exit_code": exit_code, "stdout": stdout.decode(), "stderr": stderr.decode()})
    return results
