"""The paths that no agent may change."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from pathspec import PathSpec

from nightcrew.judge.scripts import scripts_run_by
from nightcrew.model import layout
from nightcrew.model.component import Components
from nightcrew.model.reading import BadFile

DEFAULTS = (
    *(f"/{layout.FOLDER}", "/.github/workflows", "/.forgejo/workflows", "/.gitea/workflows", ".gitmodules"),
    *(".cursor", ".cursorrules", ".cursorignore", ".claude", ".codex", ".gemini", ".opencode", ".mcp.json"),
    *("opencode.json", "opencode.jsonc", "AGENTS.md", "CLAUDE.md", "GEMINI.md"),
    *(".env", ".env.*", "!.env.example", "!.env.sample", "!.env.template"),
    *("*.pem", "*.key", "*.p12", "*.pfx", "*.jks", "*.keystore", "id_rsa", "id_ecdsa", "id_ed25519"),
)
# A file or a link in the place of one of these would redirect what lies beneath.
_PARENTS = ("ai_docs", ".github", ".forgejo", ".gitea")


class Protection:
    def __init__(self, root: Path, components: Components, extra: Sequence[str], notify: str = "") -> None:
        folders = {"", *(component.prefix for component in components)}
        files = {folder + name for folder in folders for name in layout.BACKLOG_FILES}
        files |= {path for c in components for path in scripts_run_by(c.deploy, c.path)}
        files |= set(scripts_run_by(notify, "."))
        if any((root / layout.VENDORED / name).exists() for name in ("nightcrew", "agent_orchestrator.py")):
            files.add(layout.VENDORED)
        self._spec = patterns([*DEFAULTS, *map(exactly, sorted(files)), *extra], "protect")

    def __contains__(self, path: str) -> bool:
        path = path.casefold()
        # No "!" lifts the protection of state.
        return layout.is_state(path) or path in _PARENTS or self._spec.match_file(path)


def exactly(path: str) -> str:
    return "/" + "".join(f"\\{letter}" if letter in "*?[]\\" else letter for letter in path)


def patterns(lines: Sequence[str], key: str) -> PathSpec[Any]:
    """Gitignore syntax, for paths in folded case: macOS does not tell `.GitHub` from `.github`."""
    try:
        return _compiled(tuple(lines))
    except ValueError as error:
        raise BadFile(layout.CONFIG, f"{key}: {error}. Write it as in a .gitignore file.") from None


@lru_cache(256)
def _compiled(lines: tuple[str, ...]) -> PathSpec[Any]:
    return PathSpec.from_lines("gitignore", (line.casefold() for line in lines))
