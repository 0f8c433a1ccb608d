"""An agent's words do nothing in a commit message, and stay readable."""

import pytest

from nightcrew.model.commit_messages import DEFAULT_PREFIX, inert, kept_message, landing_message, result_in
from nightcrew.model.result import Result
from nightcrew.model.secrets import Secrets
from nightcrew.model.task import Task, TaskRef
from nightcrew.model.work import Work

REF = TaskRef("web", "web-1")
TASK = Task(id="web-1", title="Title")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("fixup! Start", "fixup - Start"),
        ("squash! amend! Start", "squash - amend! Start"),
        ("Ask @ada and (@org/team)", "Ask @ ada and (@ org/team)"),
        ("Use @property", "Use @ property"),
        ("Fixes GH-3", "see GH-3"),
        ("Closes\t#2", "see #2"),
        ("It resolves:\n#2", "It see\n#2"),
        ("Fixed owner/repo#4", "see owner/repo#4"),
        ("closes https://example.com/o/r/pull/5", "see https://example.com/o/r/pull/5"),
        ("fix: #3 crashes", "fix: see #3 crashes"),
        ("This reverts commit abc1234.", "This undoes commit abc1234."),
        ("Signed-off-by: Ada <ada@example.com>", "Signed-off-by - Ada <ada@example.com>"),
        ("co-authored-by : Ada", "co-authored-by - Ada"),
        ("# ------------------------ >8 ------------------------", " # ------------------------ >8 " + "-" * 24),
    ],
)
def test_what_would_be_obeyed_is_reworded(text, expected):
    assert inert(text) == expected
    assert inert(expected) == expected


@pytest.mark.parametrize("text", ["Mail ada@example.com", '@app.route("/")', "fix: close the file", "vitest@3"])
def test_ordinary_text_stays(text):
    assert inert(text) == text


def test_a_keyword_does_not_reach_from_the_subject_into_the_body():
    result = Result(commit_subject="A small fix", summary="#2 is related")
    assert landing_message(REF, TASK, result, {}, Secrets(), DEFAULT_PREFIX).startswith("A small see\n\n#2")


@pytest.mark.parametrize("prefix", [DEFAULT_PREFIX, "chore: "])
def test_an_answer_is_read_back_from_kept_work(prefix):
    result = Result(
        commit_subject="feat: add it",
        summary="Done.",
        changed_tests={"tests/a.py::test_b": "it counts from 1"},
        deleted={"types/@scope/a b.ts": "unused"},
    )
    message = kept_message(REF, TASK, Work("base", "commit", result), Secrets(), prefix)

    assert result_in(f"{message}\nSigned-off-by: bot <bot@example.com>") == result
