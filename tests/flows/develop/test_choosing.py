"""A fault in choosing the next task cannot undo a landing."""

import sys

# The real program, with a bug that strikes whenever the second task is considered.
BUGGY = """
from nightcrew.cli.main import main
from nightcrew.flows.develop import choosing

unmet = choosing.unmet
choosing.unmet = lambda state, ref: 1 / 0 if ref.id == "web-2" else unmet(state, ref)
main()
"""


def test_a_task_lands_although_the_next_ones_branch_cannot_be_fetched(repo):
    unjudged = {"status": "pending_test", "kept_branch": "nightcrew/work/web/web-2/0123456789"}
    repo.add_tasks("Lands", {"title": "Next", "dependencies": ["web-1"], **unjudged})
    repo.shim_git(
        'case "$*" in *fetch*nightcrew/work*) echo "fatal: unable to access" >&2; exit 128;; esac; exec $GIT "$@"'
    )

    repo("run", code=3)

    assert repo.landings == ["web/web-1"]
    assert repo.task("web-1")["status"] == "completed"


def test_a_task_lands_although_choosing_the_next_one_hits_a_bug(repo):
    repo.add_tasks("Lands", "Next")

    with repo.start("run", program=(sys.executable, "-c", BUGGY)) as run:
        _, stderr = run.communicate()

    assert b"ZeroDivisionError" in stderr
    assert repo.landings == ["web/web-1"]
    assert repo.task("web-1")["status"] == "completed"
    assert repo.task("web-2")["status"] == "pending"
