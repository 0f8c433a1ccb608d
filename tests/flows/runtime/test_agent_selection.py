"""Which agent does what, the second opinion, and `notify`."""

import json

import pytest

from nightcrew.config.agent_selector import AgentSelector
from nightcrew.config.settings import Settings
from support.repo import HONEST

QUOTA = """echo '{"type": "turn.failed", "error": {"message": "Quota exceeded"}}'; exit 1"""


def with_models(repo, body=HONEST, **agent):
    """The agent notes its model, which is also $MODEL."""
    script = repo.agent(
        f'MODEL=$(echo "$*" | sed -n "s/.*--model \\([^ ]*\\).*/\\1/p")\necho $MODEL >> $OUT/models\n{body}'
    )
    repo.configure(agent={"cli": "codex", "model": "usual", "command": [str(script)], **agent})
    return lambda: (repo.out / "models").read_text().split()


def test_planning_a_component_and_a_task_each_choose_a_model(repo):
    plan = json.dumps({"tasks": [{"title": "Planned", "acceptance_criteria": ["It works"]}]})
    repo.commit({"backend/tasks.md": "- [ ] Something"})
    body = f"""[ $NIGHTCREW_ROLE = plan ] && echo '{plan}' > .nightcrew/plan.json || {HONEST}"""
    models = with_models(repo, body, planning="planner")
    repo.configure(backend={"agent": {"model": "backends"}})
    repo.add_tasks("Usual", {"title": "Special", "model": "own"})

    repo("run")
    repo("plan", "backend")
    repo("run")

    assert models() == ["usual", "own", "planner", "backends"]


def test_a_fallback_works_while_a_quota_is_spent(repo):
    models = with_models(repo, f"[ $MODEL = spare ] || {{ {QUOTA}; }}\n{HONEST}", fallback=["second", "spare"])
    repo.add_tasks("One", "Two")

    repo("run", "--max-iterations=1")
    repo("run")

    assert models() == ["usual", "second", "spare", "spare"]
    assert [task["attempts"] for task in repo.tasks().values()] == [1, 1]


def test_the_run_pauses_when_every_quota_is_spent(repo):
    models = with_models(repo, QUOTA, fallback=["spare"])
    repo.add_tasks("One")
    repo("run", code=3)
    repo("run", code=3)
    assert (models(), repo.task()["attempts"]) == (["usual", "spare"], 0)


def test_the_last_attempt_escalates_and_stats_compares_the_agents(repo):
    body = f"{HONEST}\n[ $MODEL = strong -o $NIGHTCREW_TASK = web-2 ] || echo BUG $PROMPT > web/$NIGHTCREW_TASK.txt"
    models = with_models(repo, body, escalate="strong")
    repo.add_tasks("Hard", "Easy")

    repo("run")

    assert models() == ["usual", "usual", "strong", "usual"]
    agents = repo("stats", "--json").json["by_agent"]
    assert [(each["cli"], each["model"], each["agent_runs"], each["first_try"]["rate"]) for each in agents] == [
        ("codex", "strong", 1, None),
        ("codex", "usual", 3, 0.5),
    ]


def test_a_bare_model_belongs_to_the_cli_of_its_table():
    agent = {"cli": "claude", "model": "sonnet", "planning": "opus", "escalate": "opus", "fallback": "haiku"}
    components = {"web": {"agent": "codex"}, "api": {"agent": {"cli": "gemini", "escalate": "pro", "fallback": "lite"}}}
    agent_selector = AgentSelector(Settings.model_validate({"agent": agent, "components": components}))
    lineups = (
        agent_selector.for_planning("web"),
        agent_selector.for_task("web", None, 3),
        agent_selector.for_task("api", None, 3),
    )
    assert [" ".join(choice.name for choice in lineup) for lineup in lineups] == [
        "claude:opus claude:haiku",
        "claude:opus codex claude:haiku",
        "gemini:pro gemini gemini:lite",
    ]


def test_a_misspelt_cli_is_not_taken_for_a_model(repo):
    assert "Write codex" in repo("task", "create", "One", "-c", "web", "--model", "codx:gpt", code=2).text
    repo.configure(agent={"fallback": ["gemni"]})
    assert "Write gemini" in repo("status", code=2).text


def test_a_task_whose_cli_is_missing_is_named(repo):
    repo.add_tasks("Usual", {"title": "Special", "model": "gemini"})
    repo.env["PATH"] = "/usr/bin:/bin"
    assert "gemini may be needed for web/web-2" in repo("run", code=2).text
    assert "Gemini CLI is not installed" in repo("doctor", "--no-gates", code=2).text


def opinion(*met):
    answers = [{"number": number, "met": each, "reason": f"Reason {number}"} for number, each in enumerate(met, 1)]
    return f"echo '{json.dumps({'criteria': answers})}' > .nightcrew/review.json"


def reviewed(repo, reviewer, coder='echo "$PROMPT" > web/work.txt'):
    repo.agent(f'if [ "$NIGHTCREW_ROLE" = review ]; then {reviewer}; else {coder}; fi')
    repo.configure(review={})
    repo.add_tasks({"title": "Export", "acceptance_criteria": ["It has a header", "It quotes commas"]})


def test_a_reviewer_sees_the_task_and_the_diff_and_its_edits_are_thrown_away(repo):
    reviewed(repo, f"echo mine > web/reviewer.txt; {opinion(True, True)}")
    repo("run")
    assert all(text in repo.prompt(2) for text in ("Export", "2. It quotes commas", "+++ b/web/work.txt"))
    assert {"web/work.txt", "web/reviewer.txt"} & repo.files() == {"web/work.txt"}
    assert repo.task()["evidence"]["reviewed_by"]
    assert repo("stats", "--json").json["spend"]["agent_runs"] == 2


def test_an_unmet_criterion_goes_back_to_the_coding_agent(repo):
    first = f"touch $OUT/seen web/reviewer.txt; {opinion(True, False)}"
    reviewed(repo, f"if [ -e $OUT/seen ]; then {opinion(True, True)}; else {first}; fi")
    repo("run")
    assert "It quotes commas: Reason 2" in repo.prompt(3)
    assert (repo.task()["status"], repo.task()["attempts"]) == ("completed", 2)
    assert "web/reviewer.txt" not in repo.files()


@pytest.mark.parametrize(
    ("reviewer", "reason"),
    [
        (opinion(True, False), "It quotes commas"),
        ("true", "no valid answer"),
        (opinion(True), "no valid answer"),
        (opinion("yes", "yes"), "no valid answer"),
    ],
)
def test_a_lasting_disagreement_or_no_valid_answer_needs_a_person(repo, reviewer, reason):
    reviewed(repo, reviewer)
    repo("run")
    assert (repo.task()["status"], reason in repo.task()["reason"], repo.landings) == ("needs_review", True, [])
    assert "web/work.txt" in repo.files(repo.task()["kept_branch"])


def test_the_coding_agent_cannot_answer_for_the_reviewer(repo):
    reviewed(repo, "true", coder=f"{HONEST}; {opinion(True, True)}")
    repo("run")
    assert repo.task()["status"] == "needs_review"


def test_the_reviewer_is_not_asked_about_what_the_judge_refused(repo):
    reviewed(repo, opinion(True, True), coder="echo BUG > web/work.txt")
    repo.configure(limits={"max_retries": 1})
    repo("run", code=1)
    assert (repo.task()["status"], len(repo.runs)) == ("failed", 1)


def test_work_waits_for_its_review_when_the_budget_is_spent(repo):
    reviewed(repo, opinion(True, True))
    repo.configure(limits={"max_agent_runs_per_day": 1})
    repo("run", code=3)
    assert (repo.task()["status"], repo.landings) == ("pending_test", [])

    repo.configure(limits={"max_agent_runs_per_day": 2})
    repo("run")
    assert (repo.landings, len(repo.runs), repo.task()["attempts"]) == (["web/web-1"], 2, 1)


def notices(repo):
    repo.configure(notify=f"cat >> {repo.out}/notices")
    return lambda: list(map(json.loads, (repo.out / "notices").read_text().splitlines()))


def test_notify_hears_of_a_stuck_task_and_of_the_end(repo):
    heard = notices(repo)
    repo.configure(limits={"max_retries": 1})
    repo.agent(f"{HONEST}; [ $NIGHTCREW_TASK = web-1 ] || echo BUG > web/app.txt")
    repo.add_tasks("Good", "Bad <!channel> $(touch x)")

    repo("run", code=1)

    stuck, ended = heard()
    assert (stuck["event"], stuck["task"]["title"]) == ("needs_person", "Bad <!channel> $(touch x)")
    assert "<!channel>" not in stuck["text"]
    assert (ended["event"], ended["exit_code"]) == ("run_ended", 1)
    assert [[task["id"] for task in ended[key]] for key in ("landed", "not_landed")] == [["web-1"], ["web-2"]]


def test_notify_hears_of_red_tests(repo):
    heard = notices(repo)
    repo("test", "web")
    repo.commit({"web/app.txt": "BUG"})
    repo("test", "web", code=1)
    assert [(each["event"], "web is red" in each["text"]) for each in heard()] == [("needs_person", True)]


def test_a_failing_notify_only_warns_and_shows_no_secret(repo):
    repo.configure(notify='echo "no such host: $HOOK"; exit 6')
    repo.add_tasks("One")
    said = repo("run", HOOK="https://chat.invalid/T0123/abcdef").text
    assert ("`notify` failed: exit code 6" in said, "abcdef" in said, repo.landings) == (True, False, ["web/web-1"])


def test_notify_gets_no_secret(repo):
    heard = notices(repo)
    repo.configure(agent={"pass_env": ["DB_PASSWORD"]})
    repo.agent("""answer "{\\"blocked\\": \\"$DB_PASSWORD fails\\"}" """)
    repo.add_tasks("Log in")
    repo("run", DB_PASSWORD="Sup3r@secret-passw0rd")
    assert ("*** fails" in heard()[0]["text"], "passw0rd" in str(heard())) == (True, False)
