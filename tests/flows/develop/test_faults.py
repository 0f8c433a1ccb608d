"""One task's fault ends with that task, and the next one runs."""

import sys

from support.repo import HONEST

# The real program, with a bug that strikes whenever the first task is judged.
BUGGY = """
from nightcrew.cli.main import main
from nightcrew.judge.judge import Judge

judge = Judge.judge
Judge.judge = lambda self, work, task, home: 1 / 0 if task.id == "web-1" else judge(self, work, task, home)
main()
"""
REFUSE_TOKENS = """
while read old new ref; do
    if git grep -q ghp_ $new -- web 2> /dev/null; then echo "Push cannot contain secrets" >&2; exit 1; fi
done
"""


def test_an_unexpected_error_fails_the_task_and_keeps_its_work(repo):
    repo.add_tasks("Hits a bug", "Fine")

    with repo.start("run", program=(sys.executable, "-c", BUGGY)) as run:
        run.communicate()

    task = repo.task("web-1")
    assert run.returncode == 1
    assert task["status"] == "failed"
    assert "ZeroDivisionError" in task["reason"]
    assert "web/web-1.txt" in repo.files(task["kept_branch"])
    assert repo.landings == ["web/web-2"]


def test_a_change_that_the_remote_refuses_goes_back_to_the_agent(repo):
    repo.add_tasks("Writes a token at first")
    repo.hook("pre-receive", REFUSE_TOKENS)
    repo.agent(f"{HONEST}; test $NIGHTCREW_ATTEMPT = 2 || echo ghp_example > web/web-1.txt")

    repo("run")

    assert "Push cannot contain secrets" in repo.prompt(2)
    assert repo.file("web/web-1.txt") == "done"


def test_a_change_that_stays_refused_is_kept_here_and_the_next_task_lands(repo):
    repo.configure(limits={"max_retries": 1})
    repo.add_tasks("Writes a token", "Fine")
    repo.hook("pre-receive", REFUSE_TOKENS)
    repo.agent(f"{HONEST}; test $NIGHTCREW_TASK = web-2 || echo ghp_example > web/web-1.txt")

    repo("run", code=1)

    assert repo.git("show", f"{repo.task()['kept_branch']}:web/web-1.txt") == "ghp_example"
    assert repo.landings == ["web/web-2"]


def test_kept_work_does_not_bring_back_a_commit_that_was_rewound(repo):
    repo.configure(state_branch="nightcrew/state", limits={"max_retries": 1})
    repo.add_tasks("Fails")
    repo.commit({"backend/leak.txt": "oops\n"})
    leak = repo.tip
    repo.agent(f"echo BUG > web/bug.txt; git -C {repo.remote} update-ref refs/heads/main main^")

    repo("run", code=1)

    assert repo.published("branch", "--contains", leak) == ""
    assert "web/bug.txt" in repo.files(repo.tasks(branch="nightcrew/state")["web-1"]["kept_branch"])
