"""Secrets stay out of the state, and masking never damages it."""

import json

import pytest

from support.repo import HONEST

TASK_LIST = "ai_docs/agent/web/task_list.json"
SECRET = "integration_test"


@pytest.fixture
def with_secret(repo):
    repo.env["DB_PASSWORD"] = SECRET
    return repo


def test_a_secret_that_is_also_a_key_leaves_the_key_alone(repo):
    repo.add_tasks({"id": "web-1", "title": "Second", "dependencies": ["web-2"]}, {"id": "web-2", "title": "First"})
    repo.env["CACHE_KEY"] = "dependencies"

    repo("task", "create", "Third", "-c", "web")
    repo("run")

    assert repo.task("web-1")["dependencies"] == ["web-2"]
    assert repo.landings == ["web/web-2", "web/web-1", "web/web-3"]


def test_the_planner_is_still_told_a_key_that_is_also_a_secret(repo):
    repo.commit({"web/tasks.md": "- [ ] Add search\n"})
    repo.planner([{"title": "Add search", "acceptance_criteria": ["It works"]}])

    repo("plan", "web", CACHE_KEY="acceptance_criteria")

    assert '"acceptance_criteria"' in repo.prompt(1)
    assert repo.task()["acceptance_criteria"] == ["It works"]


def test_what_is_stored_is_neither_masked_nor_refused(with_secret):
    stored = {"title": f"Mend {SECRET}", "verify": f"test -d {SECRET} || true", "ticket": SECRET}
    with_secret.add_tasks({"id": f"{SECRET}-x", **stored})

    with_secret("task", "create", "Another", "-c", "web")
    with_secret("run")

    task = with_secret.tasks()[f"{SECRET}-x"]
    assert task["status"] == "completed"
    assert {key: task[key] for key in stored} == stored
    assert f"web/{SECRET}-x" in with_secret.landings


def test_stored_history_and_notes_stay_as_they_are(with_secret):
    with_secret.agent(f"""{HONEST}; answer '{{"summary": "I ran {SECRET}."}}'""")
    with_secret.add_tasks("First", "Second")
    with_secret("run", "--max-iterations=1", DB_PASSWORD="")

    with_secret("run")

    notes = with_secret.file("ai_docs/agent/web/progress.md")
    assert notes.count(f"I ran {SECRET}.") == 1
    assert notes.count("I ran ***.") == 1


def test_new_free_text_is_masked(with_secret):
    with_secret("task", "create", f"Rotate {SECRET}", "-c", "web", "--description", f"It is {SECRET} now")

    assert with_secret.task()["title"] == "Rotate ***"
    assert with_secret.task()["description"] == "It is *** now"


def test_the_names_of_tests_are_masked_in_evidence(with_secret):
    case = f'<testcase name="logs in as {SECRET}"/>'
    report = f"""<testsuite><testcase name="old"/>$(test -e web-1.txt && echo '{case}')</testsuite>"""
    with_secret.commit({"web/check.sh": f'cat > "$1" <<END\n{report}\nEND\n'})
    with_secret.configure(web={"test": "sh check.sh {report}"})
    with_secret.add_tasks("Anything")

    with_secret("run")

    [name] = with_secret.task()["evidence"]["tests_added"]
    assert name.endswith("logs in as ***")


def test_a_new_command_with_a_secret_is_refused(with_secret):
    tip = with_secret.tip

    refusal = with_secret("task", "create", "Check", "-c", "web", "--verify", f"test -d {SECRET}", code=2)

    assert 'The `verify` of "Check" holds the value of a secret variable' in refusal.stderr
    assert SECRET not in refusal.text
    assert with_secret.tip == tip


def test_a_stored_command_does_not_excuse_the_same_command_on_a_new_task(with_secret):
    with_secret.add_tasks({"title": "Old", "verify": f"test -d {SECRET}"})

    with_secret("task", "create", "New", "-c", "web", "--verify", f"test -d {SECRET}", code=2)

    assert list(with_secret.tasks()) == ["web-1"]


@pytest.mark.parametrize(
    "fields", [{"id": f"{SECRET}-1"}, {"verify": f"echo {SECRET}"}, {"ticket": {"login": SECRET}}, {SECRET: True}]
)
def test_an_edit_by_hand_that_cannot_be_masked_is_refused_and_left_in_place(with_secret, fields):
    edit = {"version": 1, "tasks": [{"title": "By hand", **fields}]}
    with_secret.write({TASK_LIST: edit})

    refusal = with_secret("task", "create", "Another", "-c", "web", code=2)

    assert "holds the value of a secret variable" in refusal.stderr
    assert TASK_LIST not in with_secret.files()
    assert json.loads((with_secret.root / TASK_LIST).read_text()) == edit


def test_an_edit_by_hand_is_masked_only_where_it_is_new(with_secret):
    stored = {"title": f"Mend {SECRET}", "verify": f"test -d {SECRET}"}
    with_secret.add_tasks(stored)
    with_secret.write({TASK_LIST: {"version": 1, "tasks": [{"title": f"Rotate {SECRET}"}, stored]}})

    with_secret("pause")

    new, old = with_secret.tasks().values()
    assert new["title"] == "Rotate ***"
    assert old["title"] == stored["title"]
    assert old["verify"] == stored["verify"]


def test_a_component_named_like_a_secret_still_gets_tasks(with_secret):
    with_secret.configure(components={SECRET: {"path": ".", "test": "true"}})

    with_secret("task", "create", "Anything", "-c", SECRET)

    assert list(with_secret.tasks(SECRET)) == [f"{SECRET}-1"]


def test_a_plan_with_a_secret_in_a_command_goes_back_to_the_planner(with_secret):
    task = {"title": "Add search", "acceptance_criteria": ["It works"]}
    with_secret.commit({"web/tasks.md": "- [ ] Add search\n"})
    with_secret.planner([task | {"verify": f"login {SECRET}"}], [task | {"verify": "login $DB_PASSWORD"}])

    with_secret("plan", "web")

    assert "holds the value of a secret variable" in with_secret.prompt(2)
    assert with_secret.task()["verify"] == "login $DB_PASSWORD"


def test_notify_gets_its_keys_whatever_the_secrets(repo):
    repo.configure(notify=f"cat > {repo.out}/notified")

    repo("run", DEPLOY_TOKEN="x", FORGEJO_TOKEN="not_landed")

    assert json.loads((repo.out / "notified").read_text())["not_landed"] == []
