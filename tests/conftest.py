import sys
from pathlib import Path

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("support")

from support.fake_github import FakeGitHub  # noqa: E402
from support.repo import monorepo  # noqa: E402

fake_cursor = Path(__file__).parent / "support/fake_cursor.py"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture
def repo(tmp_path):
    return monorepo(tmp_path)


@pytest.fixture
def local_repo(tmp_path):
    return monorepo(tmp_path, remote=False)


@pytest.fixture
def github(repo):
    """The forge of `repo`."""
    with FakeGitHub() as fake:
        repo.env |= fake.env
        yield fake


@pytest.fixture
def cursor_repo(repo):
    """With a fake Cursor CLI where the real one's installer puts it."""
    program = repo.folder / "home/.local/bin/cursor-agent"
    program.parent.mkdir(parents=True)
    program.write_text(f'#!/bin/sh\nFAKE_OUT="{repo.out}" exec "{sys.executable}" "{fake_cursor}" "$@"\n')
    program.chmod(0o755)
    repo.configure(agent={"cli": "cursor", "command": [], "pass_env": ["FAKE_*"]})
    repo.env["CURSOR_API_KEY"] = "key_0123456789abcdef"
    return repo
