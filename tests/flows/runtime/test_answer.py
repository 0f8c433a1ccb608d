"""An agent's answer is read as it was meant, or objected to."""

import json
import os
from types import SimpleNamespace

import pytest

from nightcrew.flows.plan.answer import read_plan
from nightcrew.flows.runtime.answer import read_answer
from nightcrew.model.plan import InvalidPlan
from nightcrew.model.review import read_review
from support.repo import TASK_LIST, planned

RESULT = ".nightcrew/result.json"
BLOCKED = '{"blocked": "Which currency?"}'


def answer_in(folder, files, new_paths=()):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_answer(SimpleNamespace(path=folder), "web", new_paths)


@pytest.mark.parametrize(
    "content",
    [
        '{"blocked": "Which currency?",}',
        f"```json\n{BLOCKED}\n```",
        f"Here is my answer:\n{BLOCKED}\nThanks.",
        "{ // a note\n blocked: 'Which currency?' }",
        '{"blocked": ["Which currency?"]}',
        '{"blocked": {"question": "Which currency?"}}',
        '{"BLOCKED": "Which currency?"}',
        '{"blocekd": "Which currency?"}',
        '{"isBlocked": true, "blockedReason": "Which currency?"}',
        '{"status": "Blocked", "reason": "Which currency?"}',
        '{"blocked": "Which currency?\\ud83d\\u0000"}',
        f'{{"result": {BLOCKED}}}',
        f"[{BLOCKED}]",
        BLOCKED.encode("utf-16"),
    ],
)
def test_a_block_is_read_as_meant(tmp_path, content):
    answer = answer_in(tmp_path, {RESULT: content})

    assert not answer.objection
    assert answer.result.blocked == "Which currency?"


@pytest.mark.parametrize(
    "name", ["web/.nightcrew/result.json", "web/src/.nightcrew/result.json", ".nightcrew/Results.JSON", "result.json"]
)
def test_a_block_is_found_in_another_file(tmp_path, name):
    assert answer_in(tmp_path, {name: BLOCKED}, [name]).result.blocked == "Which currency?"


def test_a_result_file_of_the_project_is_no_answer(tmp_path):
    assert answer_in(tmp_path, {"result.json": BLOCKED}).result is None


@pytest.mark.parametrize("value", ["none", "None.", "no", "false", "N/A", "null", "-", "", [], {}, ["none"], None, 0])
def test_a_word_for_no_says_nothing(tmp_path, value):
    answer = answer_in(tmp_path, {RESULT: json.dumps({"blocked": value, "already_done": value})})

    assert not answer.objection
    assert not answer.result.blocked
    assert not answer.result.already_done


@pytest.mark.parametrize("question", ["No API key is set", "None of the hosts answers", "?", "用哪种货币"])
def test_a_question_that_looks_like_a_no_blocks(tmp_path, question):
    assert answer_in(tmp_path, {RESULT: json.dumps({"blocked": question})}).result.blocked == question


@pytest.mark.parametrize(
    "content",
    [
        "",
        "I am blocked.",
        '{"deleted": {"a": "b"}, "blocked": "Whi',
        '{"summary": "Half"}, "blocked": "Which?"}',
        '{"blocked": "Which?", "blocked": ""}',
        '{"blocked": "Which?", "blocked": "",}',
        '{"blocked": "", "Blocked": "Which?"}',
        '{"blocked": false, "status": "blocked"}',
        '{"summary": "Half"}\n' + BLOCKED,
        'I am blocked on the currency.\n{"summary": "Half"}',
        '{"status": "failed"}',
        '{"summary": "Half", "extra": {"blocked": "Which?"}}',
        "[" * 5000,
    ],
    ids=lambda content: content[:50],
)
def test_an_unclear_answer_is_objected_to(tmp_path, content):
    assert RESULT in answer_in(tmp_path, {RESULT: content}).objection


def test_two_files_that_disagree_are_objected_to(tmp_path):
    assert "disagree" in answer_in(tmp_path, {RESULT: "{}", f"web/{RESULT}": BLOCKED}).objection


def test_a_pipe_is_objected_to_and_not_read(tmp_path):
    (tmp_path / ".nightcrew").mkdir()
    os.mkfifo(tmp_path / RESULT)

    assert "not a plain file" in answer_in(tmp_path, {}).objection


def test_a_whole_emoji_stays_and_half_of_one_goes(tmp_path):
    assert answer_in(tmp_path, {RESULT: '{"summary": "\\ud83d\\ude00 a\\ud83d",}'}).result.summary == "😀 a"


def test_a_plan_with_slips_is_read():
    plan = read_plan(b'```json\n{"Tasks": [{"Title": "Add\\ud83d\\u0000", "acceptanceCriteria": "Works",}]}\n```')

    assert plan.tasks[0].title == "Add"
    assert plan.tasks[0].acceptance_criteria == ["Works"]


def test_a_plan_over_the_limit_is_told_the_limit():
    with pytest.raises(InvalidPlan, match="the limit is 1000"):
        read_plan(json.dumps({"tasks": [planned("Add")] * 1001}).encode())


def test_a_review_with_slips_is_read():
    review = read_review("review.json", b'[{"number": 1, "Met": "no", "reason": ["Not there\\ud83d"]},]')

    assert review.criteria[0].met is False
    assert review.criteria[0].reason == "Not there"


@pytest.mark.parametrize("second", ["tasks", "Tasks"])
def test_a_task_list_with_tasks_twice_is_refused(repo, second):
    repo.commit({TASK_LIST: f'{{"tasks": [{{"title": "One"}}], "{second}": [{{"title": "Two"}}]}}'})

    assert "twice" in repo("run", code=2).text
