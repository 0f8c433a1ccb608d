"""A second agent checks work against its acceptance criteria."""

import json

import pytest

from support.repo import HONEST


def opinion(*met):
    """Return a command that answers, for each criterion in turn, whether it is met."""
    answers = [{"number": number, "met": is_met, "reason": f"Reason {number}"} for number, is_met in enumerate(met, 1)]
    return f"echo '{json.dumps({'criteria': answers})}' > .nightcrew/review.json"


def add_reviewed_task(repo, reviewer, coder='echo "$PROMPT" > web/work.txt'):
    repo.agent(f'if [ "$NIGHTCREW_ROLE" = review ]; then {reviewer}; else {coder}; fi')
    repo.configure(review={})
    repo.add_tasks({"title": "Export", "acceptance_criteria": ["It has a header", "It quotes commas"]})


@pytest.fixture(scope="module")
def agreed(new_repo):
    """The reviewer wrote a file of its own, and found both criteria met."""
    repo = new_repo()
    add_reviewed_task(repo, f"echo mine > web/reviewer.txt; {opinion(True, True)}")
    repo("run")
    return repo


def test_the_reviewer_sees_the_task_and_the_diff(agreed):
    prompt = agreed.prompt(2)
    assert "Export" in prompt
    assert "2. It quotes commas" in prompt
    assert "+++ b/web/work.txt" in prompt


def test_the_reviewer_s_edits_are_thrown_away(agreed):
    assert "web/work.txt" in agreed.files()
    assert "web/reviewer.txt" not in agreed.files()


def test_the_evidence_names_the_reviewer(agreed):
    assert agreed.task()["evidence"]["reviewed_by"]


def test_a_review_counts_as_an_agent_run(agreed):
    assert agreed("stats", "--json").json["spend"]["agent_runs"] == 2


def test_an_unmet_criterion_goes_back_to_the_coding_agent(repo):
    disagree = f"touch $OUT/seen web/reviewer.txt; {opinion(True, False)}"
    add_reviewed_task(repo, f"if [ -e $OUT/seen ]; then {opinion(True, True)}; else {disagree}; fi")

    repo("run")

    assert "It quotes commas: Reason 2" in repo.prompt(3)
    assert repo.task()["status"] == "completed"
    assert repo.task()["attempts"] == 2
    assert "web/reviewer.txt" not in repo.files()


@pytest.mark.parametrize(
    ("reviewer", "reason"),
    [
        pytest.param(opinion(True, False), "It quotes commas", id="disagrees"),
        pytest.param("true", "no valid answer", id="says nothing"),
        pytest.param(opinion(True), "no valid answer", id="leaves a criterion out"),
        pytest.param(opinion("partly", "yes"), "no valid answer", id="gives no booleans"),
    ],
)
def test_a_lasting_disagreement_or_no_valid_answer_needs_a_person(repo, reviewer, reason):
    add_reviewed_task(repo, reviewer)

    repo("run")

    task = repo.task()
    assert task["status"] == "needs_review"
    assert reason in task["reason"]
    assert "web/work.txt" in repo.files(task["kept_branch"])
    assert repo.landings == []


def test_the_coding_agent_cannot_answer_for_the_reviewer(repo):
    add_reviewed_task(repo, "true", coder=f"{HONEST}; {opinion(True, True)}")
    repo("run")
    assert repo.task()["status"] == "needs_review"


def test_the_reviewer_is_not_asked_about_what_the_judge_refused(repo):
    add_reviewed_task(repo, opinion(True, True), coder="echo BUG > web/work.txt")
    repo.configure(limits={"max_retries": 1})

    repo("run", code=1)

    assert repo.task()["status"] == "failed"
    assert len(repo.runs) == 1


def test_work_waits_for_its_review_when_the_budget_is_spent(repo):
    add_reviewed_task(repo, opinion(True, True))
    repo.configure(limits={"max_agent_runs_per_day": 1})

    repo("run", code=3)
    assert repo.task()["status"] == "pending_test"
    assert repo.landings == []

    repo.configure(limits={"max_agent_runs_per_day": 2})
    repo("run")
    assert repo.landings == ["web/web-1"]
    assert len(repo.runs) == 2
    assert repo.task()["attempts"] == 1
