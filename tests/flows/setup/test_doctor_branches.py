import pytest

from support.repo import STATE_BRANCH, monorepo


def findings(repo, code=0):
    checks = repo("doctor", "--no-gates", "--json", code=code).json["checks"]
    return [check for check in checks if check["name"] == "branches"]


@pytest.mark.parametrize("branch", ["nightcrew", "nightcrew/work"])
@pytest.mark.parametrize("place", ["here", "remote"])
def test_a_branch_in_the_way_of_kept_work_is_a_warning(tmp_path, branch, place):
    repo = monorepo(tmp_path)
    repo.git("branch", branch, "main", cwd=repo.root if place == "here" else repo.remote)
    [finding] = findings(repo)
    assert finding["status"] == "warning"
    assert f"the branch {branch} is in the way" in finding["detail"]


@pytest.mark.parametrize("remote", [True, False])
def test_a_branch_in_the_way_of_the_state_branch_fails(tmp_path, remote):
    repo = monorepo(tmp_path, remote=remote)
    repo.configure(state_branch=STATE_BRANCH)
    repo.published("branch", "nightcrew", "main")
    assert STATE_BRANCH in findings(repo, code=2)[-1]["detail"]
