"""Keys and tokens reach only who needs them, and are masked in all that is written."""

from types import SimpleNamespace

import pytest

from support.repo import HONEST

VARIABLES = {"GITHUB_TOKEN": "forge-token-123456", "MY_API_KEY": "agent-key-1234567", "UNLISTED": "private"}


@pytest.fixture(scope="module")
def leaky(new_repo):
    """The agent and a gate have both printed a key."""
    repo = new_repo()
    repo.configure(agent={"pass_env": ["MY_API_KEY", "GITHUB_TOKEN"]}, limits={"max_retries": 1})
    repo.add_tasks("Leaks nothing", {"title": "Prints it", "verify": "echo $MY_API_KEY; false"})
    repo.agent(f"""{HONEST}; env | tee "$OUT/env"; answer "{{\\"summary\\": \\"I used $MY_API_KEY\\"}}" """)
    output = repo("run", code=1, **VARIABLES)
    written = {
        "output": output.text,
        "logs": "".join(path.read_text() for path in (repo.folder / "home").rglob("*.log")),
        "commits": repo.published("log", "--all", "-p"),
    }
    return SimpleNamespace(agent_env=(repo.out / "env").read_text(), written=written)


def test_the_agent_gets_what_pass_env_lists_but_never_the_forge_s_token(leaky):
    assert VARIABLES["MY_API_KEY"] in leaky.agent_env
    assert VARIABLES["GITHUB_TOKEN"] not in leaky.agent_env
    assert VARIABLES["UNLISTED"] not in leaky.agent_env


@pytest.mark.parametrize("where", ["output", "logs", "commits"])
def test_a_key_is_masked(leaky, where):
    assert "***" in leaky.written[where]
    assert VARIABLES["MY_API_KEY"] not in leaky.written[where]


def test_copy_files_can_come_from_a_secret(repo):
    repo.configure(web={"copy_files": [".env.test"], "test": "grep -q KEY=0123456789abcdef .env.test"})
    assert "green" in repo("test", "web", NIGHTCREW_FILE_WEB_ENV_TEST="KEY=0123456789abcdef").stdout
