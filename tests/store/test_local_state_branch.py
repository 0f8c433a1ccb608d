"""With no remote and a state branch, a landing moves two refs. A kill between them lands the task once."""

import signal

import pytest

STATE = "nightcrew/state"


@pytest.fixture
def project(local_repo):
    local_repo.configure(state_branch=STATE)
    local_repo.add_tasks("Anything")
    return local_repo


def kill_run_at(repo, git_arguments):
    """Kill nightcrew in place of the first such git command after the agent has run."""
    body = f"""
        case " $* " in *"{git_arguments}"*)
            if test -e "{repo.out}/runs" && mkdir "{repo.out}/killed" 2> /dev/null; then kill -9 $PPID; exit 1; fi
        esac
        exec $GIT "$@"
    """
    repo.shim_git(body)
    repo("run", code=-signal.SIGKILL)


def assert_landed_once(repo):
    task = repo.tasks(branch=STATE)["web-1"]
    assert repo.landings == ["web/web-1"]
    assert repo.runs == ["web-1"]
    assert task["status"] == "completed"
    assert task["evidence"]["commit"] == repo.git("log", "-1", "--format=%H", "--grep=^Task:", "main")
    assert repo.git("for-each-ref", "refs/nightcrew") == ""


@pytest.mark.parametrize(
    "moment",
    ["update-ref refs/nightcrew/", "merge --quiet --ff-only", f"update-ref refs/heads/{STATE}", "update-ref -d"],
)
def test_the_next_run_lands_it_once_and_starts_no_agent(project, moment):
    kill_run_at(project, moment)

    project("run")

    assert_landed_once(project)


def test_it_holds_where_the_branch_is_not_checked_out(project):
    project.configure(branch="main")
    project.git("checkout", "-q", "-b", "feature")
    kill_run_at(project, f"update-ref refs/heads/{STATE}")

    project("run")

    assert_landed_once(project)


def test_it_holds_when_a_person_commits_prunes_and_steers_before_the_next_run(project):
    kill_run_at(project, f"update-ref refs/heads/{STATE}")
    project.commit({"README.md": "More work\n"})
    project.git("gc", "-q", "--prune=now")

    project("task", "create", "Later", "-c", "backend")

    assert_landed_once(project)
