"""`nightcrew completion`"""

import pytest


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_completion_prints_a_script_that_asks_nightcrew(repo, shell):
    assert f"_NIGHTCREW_COMPLETE={shell}_complete" in repo("completion", shell).stdout


@pytest.mark.parametrize(
    ("line", "offered"),
    [("stat", ["status", "stats", "statuses"]), ("run w", ["web"]), ("task show web-", ["web-1"])],
)
def test_bash_completes_commands_components_and_tasks(repo, line, offered):
    repo.add_tasks("Task")
    script = f"""
        eval "$(nightcrew completion bash)"
        COMP_WORDS=(nightcrew {line})
        COMP_CWORD={len(line.split())}
        _nightcrew_completion nightcrew
        echo "${{COMPREPLY[@]}}"
    """
    assert repo("-c", script, program=("bash",)).stdout.split() == offered
