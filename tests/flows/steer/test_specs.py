"""A spec, from its template to the agent's prompt."""

from types import SimpleNamespace

import pytest

SPEC = "ai_docs/agent/web/specs/web-1.md"
SETTINGS_BY_LANGUAGE = {"en": {}, "zh": {"state_branch": "nightcrew/state"}}


def fill_in(template):
    """Return the template filled in with one of two steps done, as an editor on Windows would save it."""
    text = template.replace("- [ ] <!--", "- [X] Index\n- [ ] Box <!--")
    text = text.replace("| <!--", "| Typing <!--")
    text = text.replace("\n\n## Steps", "\nA trie.\n\n## STEPS")
    text = text.replace("\n\n## 开发步骤", "\nA trie.\n\n## 开发步骤")
    return "\ufeff" + text.replace("\n", "\r\n")


@pytest.fixture(scope="module", params=SETTINGS_BY_LANGUAGE)
def spec(request, new_repo):
    """Take a required spec through its life, and keep what each command gave."""
    repo = new_repo()
    repo.configure(web={"require_spec": True}, **SETTINGS_BY_LANGUAGE[request.param])
    scene = SimpleNamespace(repo=repo)
    repo.typed("task create Search -c web --description '## Design' --acceptance 'It finds'")
    repo.typed(f"spec create 1 --lang {request.param}")
    scene.template_validation = repo.typed("spec validate 1 --json", code=1).json
    scene.run_with_draft = repo("run").stdout

    repo.write({SPEC: fill_in((repo.root / SPEC).read_text())})
    repo.typed("spec validate 1")
    scene.status_when_filled_in = repo.typed("task status 1 --json").json
    scene.rejection = repo.typed("spec reject 1 --json").json
    repo.typed("spec approve 1")
    repo("run")
    return scene


def test_validate_names_the_parts_that_the_task_could_not_fill_in(spec):
    missing = [message.partition(":")[0] for message in spec.template_validation["missing"]]
    assert missing == ["design", "steps", "test cases"]


def test_a_task_waits_while_its_required_spec_is_a_draft(spec):
    assert "its spec is draft" in spec.run_with_draft


def test_ticked_steps_are_the_task_s_progress(spec):
    assert spec.status_when_filled_in["progress"] == 50


def test_a_spec_can_be_rejected_and_then_approved(spec):
    assert spec.rejection["status"] == "rejected"
    [listed] = spec.repo.typed("spec list --json").json["specs"]
    assert listed["status"] == "approved"


def test_an_approved_spec_reaches_the_agent(spec):
    assert "A trie." in spec.repo.prompt(1)


@pytest.mark.parametrize("language", SETTINGS_BY_LANGUAGE)
def test_a_task_gets_no_second_spec(repo, language):
    repo.configure(**SETTINGS_BY_LANGUAGE[language])
    repo.add_tasks("Search")
    repo.typed(f"spec create 1 --lang {language}")
    repo.typed("spec create 1", code=2)


def test_a_submitted_spec_is_in_review(repo):
    repo.add_tasks("Search")
    repo.typed("spec create web-1")

    assert repo.typed("spec submit web-1 --json").json["status"] == "reviewing"

    assert repo.task()["spec_status"] == "reviewing"
