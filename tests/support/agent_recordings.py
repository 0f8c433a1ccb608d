"""What the agent CLIs printed, and ways to have a script print it again."""

import json
import shlex
from dataclasses import dataclass
from pathlib import Path

from nightcrew.agents.registry import adapter_for
from nightcrew.config.agent_selector import AgentSpec
from support.fixtures import FIXTURES

KEYS = {
    "claude": "ANTHROPIC_API_KEY",
    "codex": "CODEX_API_KEY",
    "gemini": "GEMINI_API_KEY",
    "opencode": "OPENCODE_API_KEY",
    "cursor": "CURSOR_API_KEY",
}
KEY = "key-0123456789"


@dataclass(frozen=True)
class Recording:
    cli: str
    case: str
    exit_code: int
    folder: Path

    def __str__(self):
        return f"{self.cli}/{self.case}"

    @property
    def stdout(self):
        return self._read(".jsonl")

    @property
    def stderr(self):
        return self._read(".stderr.txt")

    def _read(self, suffix):
        """A stream that was empty has no file."""
        path = self.folder / f"{self.case}{suffix}"
        return path.read_text("utf-8") if path.exists() else ""


def _own_recordings():
    recordings = {}
    for cli in KEYS:
        folder = FIXTURES / "agents" / cli
        for case, exit_code in json.loads((folder / "exit_codes.json").read_text()).items():
            recordings[f"{cli}/{case}"] = Recording(cli, case, exit_code, folder)
    return recordings


RECORDINGS = _own_recordings()


def adapter_of(cli, *, has_key=True, **spec):
    """Return the CLI's adapter, with a program that every machine has."""
    environ = {"PATH": "/usr/bin:/bin"}
    if has_key and cli in KEYS:
        environ[KEYS[cli]] = KEY
    return adapter_for(AgentSpec(cli, **{"command": ("true",), **spec}), Path("/"), environ)


def use_as_cli(repo, cli, script, **agent):
    """Put a shell script in the CLI's place, and give it one attempt at one task."""
    repo.configure(agent={"cli": cli, "command": [str(repo.agent(script))], **agent})
    repo.configure(limits={"max_retries": 1, "busy_wait": 0.1})
    repo.add_tasks("Greet")


def replay(repo, recording, files_created=()):
    """Have the CLI create these files, and then print and exit as it did in the recording."""
    (repo.out / "stdout").write_text(recording.stdout, "utf-8")
    (repo.out / "stderr").write_text(recording.stderr, "utf-8")
    lines = [f"echo hi > web/{name}" for name in files_created]
    lines += ['cat "$OUT/stdout"', 'cat "$OUT/stderr" >&2', f"exit {recording.exit_code}"]
    use_as_cli(repo, recording.cli, "\n".join(lines))
    repo.env[KEYS[recording.cli]] = KEY


def printing(*events):
    """Return shell commands that print the events."""
    return "\n".join(f"printf '%s\\n' {shlex.quote(json.dumps(event))}" for event in events)
