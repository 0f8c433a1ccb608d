"""This module builds the demo's sample repository."""

import json
import shlex
import sys
import tomllib
from collections.abc import Mapping
from pathlib import Path

from nightcrew import templates
from nightcrew.system.git.program import Git
from nightcrew.system.git.repository import Repository
from nightcrew.templates.demo import scripted_agent

NAME = "cards"
SCRIPTED = "scripted"
# The user's settings are for their own project, and their forge must not hear of this one.
_NOT_INHERITED = ("NIGHTCREW_", "MAX_", "GITHUB_", "FORGEJO_", "GITEA_")


def build(folder: Path, agent: str, environ: Mapping[str, str]) -> dict[str, str]:
    """Make the repository and its remote under `folder`, and return the environment to open it with."""
    root = folder / NAME
    remote = folder / f"{NAME}.git"
    git = Git.at(folder, environ)
    git("init", "--quiet", "--initial-branch=main", "--bare", str(remote))
    git("init", "--quiet", "--initial-branch=main", str(root))
    repository = Repository.around(root, environ)
    commit = repository.commit(None, _files(agent), "Start the flash card app", "Demo <demo@nightcrew.invalid>")
    repository.git("reset", "--quiet", "--hard", commit)
    repository.git("remote", "add", "origin", str(remote))
    repository.git("push", "--quiet", "--no-signed", "--set-upstream", "origin", "main")
    inherited = {name: value for name, value in environ.items() if not name.startswith(_NOT_INHERITED)}
    return inherited | {"PROJECT_ROOT": str(root)}


def _files(agent: str) -> dict[str, bytes]:
    """Return the sample project's files by path, with a config for this agent."""
    command = [sys.executable, "-I", scripted_agent.__file__] if agent == SCRIPTED else []
    text = templates.render(
        "demo/project.toml.j2",
        {"toml": lambda value: json.dumps(value, ensure_ascii=False)},
        cli="command" if command else agent,
        command=command,
        python=shlex.quote(sys.executable),
    )
    return {path: content.encode() for path, content in tomllib.loads(text).items()}
