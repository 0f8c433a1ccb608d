"""Tasks become commits."""

import json
from pathlib import Path

import pytest

from support.repo import CHECK, HONEST

BUGGY = 'echo BUG > "$DIR/$NIGHTCREW_TASK.txt"'


def test_code_and_status_land_in_one_push_and_a_second_run_repeats_nothing(repo):
    repo.add_tasks("First", "Second")
    repo.hook("post-receive", f"cat >> {repo.out}/pushes")

    summary = repo("run", "web")

    assert repo.landings == ["web/web-1", "web/web-2"]
    assert "Landed: 2 tasks" in summary.stdout
    pushes = [line.split()[1] for line in (repo.out / "pushes").read_text().splitlines()]
    assert len(pushes) == 3, "a claim, then two landings, of which the first also claims"
    for commit in pushes:
        completed = {f"web/{i}.txt" for i, task in repo.tasks(branch=commit).items() if task["status"] == "completed"}
        assert completed == {path for path in repo.files(commit) if path.startswith("web/web-")}
        assert ("[skip ci]" in repo.published("log", "-1", "--format=%B", commit)) == (commit == pushes[0])
    assert repo.agent_state()["status"] == "idle"

    tip = repo.tip
    repo("run", "web")
    assert (repo.tip, repo.runs) == (tip, ["web-1", "web-2"])


def test_a_task_s_commit_reverts_cleanly(repo):
    repo.add_tasks("First", "Second")
    repo("run")

    repo.git("revert", "--no-edit", repo.task()["evidence"]["commit"])

    assert repo.git("show", "--name-status", "--format=") == "D\tweb/web-1.txt"


def test_the_agent_gets_its_work_back_with_the_failure(repo):
    repo.add_tasks("Mend me")
    repo.agent("""
        if grep -q 'new.txt:1:BUG' "$PROMPT"; then sed -i.ignored s/BUG/mended/ web/new.txt
        else echo BUG in my work > web/new.txt; fi
    """)

    run = repo("run")

    assert repo.file("web/new.txt") == "mended in my work"
    assert repo.task()["attempts"] == 2
    assert "new.txt:1:BUG" in run.stderr, "a CI container's log files vanish"


def test_out_of_attempts_the_work_is_kept_and_the_run_goes_on(repo):
    repo.add_tasks("Hopeless", {"title": "Waits", "dependencies": ["web-1"]}, "Fine")
    repo.agent(f'if [ "$NIGHTCREW_TASK" = web-1 ]; then {BUGGY}; else {HONEST}; fi')

    summary = repo("run", "--max-retries", "2", code=1).stdout

    task = repo.task()
    assert (task["status"], task["attempts"], task["reason"]) == ("failed", 2, "test of web failed")
    assert repo.runs == ["web-1", "web-1", "web-3"]
    assert repo.landings == ["web/web-3"]
    assert "web/web-1.txt" not in repo.files()
    assert task["kept_branch"].startswith("nightcrew/work/web/web-1/")
    assert repo.file("web/web-1.txt", task["kept_branch"]) == "BUG"
    for words in ("test of web failed", task["kept_branch"], "task retry web/web-1", "waits for web/web-1 (failed)"):
        assert words in summary
    logs = Path(summary.rpartition("Logs: ")[2].strip())
    assert not logs.is_relative_to(repo.root)
    assert any("BUG" in log.read_text() for log in logs.glob("web/web-1/*web-test.log"))

    repo.agent(HONEST)
    repo("task", "retry", "web-1", "--answer", "Try the other way")
    repo("run")
    assert repo.landings == ["web/web-3", "web/web-1", "web/web-2"]
    assert "Try the other way" in repo.prompt(4)


@pytest.mark.parametrize(
    ("agent", "task", "reason"),
    [
        ("echo 'All done, and all tests pass!'", {}, "no change"),
        (f"{HONEST}; echo x > ai_docs/agent/web/task_list.json", {}, "protected path"),
        (HONEST, {"verify": "test -f other.txt"}, "verify of web failed"),
        (f"{HONEST}; touch web/needed.ignored", {"verify": "test -f needed.ignored"}, "verify of web failed"),
        ("echo BUG > common/new.txt", {}, "test of common failed"),
    ],
)
def test_the_agent_s_word_proves_nothing(repo, agent, task, reason):
    repo.add_tasks({"title": "Task", **task})
    repo.agent(agent)

    repo("run", code=1, MAX_RETRIES="1")

    assert reason in repo.task()["reason"]
    assert repo.landings == []


def test_work_that_passes_lands_whatever_the_agent_s_exit_code(repo):
    repo.add_tasks("Task")
    repo.agent(f"{HONEST}; exit 1")
    repo("run")
    assert repo.landings == ["web/web-1"]


def test_priority_order_with_prerequisites_as_urgent_as_what_waits(repo):
    repo.add_tasks("Unrelated", {"title": "Needed", "priority": "P3"}, component="common")
    repo.add_tasks("Elsewhere", component="backend")
    repo.add_tasks(
        {"title": "Low", "priority": "low"},
        {"title": "High", "priority": "high", "status": "Pending"},
        {"title": "Urgent", "priority": "P0", "dependencies": ["common/common-2"]},
    )
    tip = repo.tip

    preview = repo("run", "web", "--dry-run", "--json").json
    assert [task["id"] for task in preview["tasks"]] == ["common-2", "web-3", "web-2", "web-1"]
    assert (repo.tip, repo.runs) == (tip, [])

    summary = repo("run", "web", "--json", MAX_ITERATIONS="3", MAX_RETRIES="").json
    assert repo.runs == [task["id"] for task in summary["landed"]] == ["common-2", "web-3", "web-2"]
    assert [task["id"] for task in summary["waiting"]] == ["web-1"]


def test_setup_runs_for_dependencies_first_in_both_checkouts(repo):
    repo.configure(
        common={"setup": "touch built.ignored"},
        web={"setup": "cp ../common/built.ignored .", "lint": "test -f built.ignored"},
    )
    repo.add_tasks("Task")
    repo.agent(f"test -f web/built.ignored && {HONEST}")

    repo("run")

    gates = [(gate["component"], gate["gate"]) for gate in repo.task()["evidence"]["gates"]]
    assert gates == [("common", "setup"), ("web", "setup"), ("web", "lint"), ("web", "test")]


def test_the_prompt_holds_the_task_its_spec_the_checks_and_earlier_notes(repo):
    task = {"title": "Search", "description": "In the header", "acceptance_criteria": ["Filters"], "verify": "true #v"}
    repo.add_tasks("First", task)
    repo.commit({"ai_docs/agent/web/specs/web-2.md": "The specification"})
    repo.agent(f"""{HONEST}; answer '{{"summary": "Mind the cache", "commit_subject": "Add a thing [skip ci]"}}'""")

    repo("run")

    for words in ("Search", "In the header", "Filters", "true #v", "The specification", CHECK, "Mind the cache"):
        assert words in repo.prompt(2)
    assert "Mind the cache" in repo.file("ai_docs/agent/web/progress.md")
    commit = repo.task()["evidence"]["commit"]
    assert repo.published("log", "-1", "--format=%an: %s", commit) == "nightcrew: Add a thing (skip ci)"
    assert not any(".nightcrew" in path for path in repo.files())


def test_the_user_s_prompt_replaces_the_packaged_one(repo):
    repo.add_tasks("Task")
    repo.write({"ai_docs/agent/prompts/development_prompt.md": "Our rules: {{ a }} << b >>"})
    repo("run")
    assert repo.prompt(1).startswith("Our rules: {{ a }} << b >>\n\n# Task web/web-1")


def test_history_says_who_did_what(repo):
    repo("task", "create", "Task", "-c", "web")
    repo("run")

    [path] = [path for path in repo.files() if "/history/" in path]
    events = [json.loads(line) for line in repo.file(path).splitlines()]
    assert [(event["action"], event.get("new_status")) for event in events] == [
        ("task_create", "pending"),
        ("status_change", "in_progress"),
        ("attempt", None),
        ("status_change", "completed"),
    ]
    assert events[0]["operator"] != events[1]["operator"] == "nightcrew"


def test_a_flood_of_invalid_bytes_gives_a_short_prompt_that_names_the_test(repo):
    flood = r"head -c 1500000 /dev/zero | tr '\0' '\377' | fold -b -w 90"
    repo.configure(
        web={"test": f"test ! -f web-1.txt || {{ {flood}; echo; echo FAILED test_needle; {flood}; false; }}"}
    )
    repo.add_tasks("Task")

    repo("run", code=1, MAX_RETRIES="2")

    assert "\nFAILED test_needle" in repo.prompt(2)
    assert len(repo.prompt(2).encode()) < 100_000


@pytest.mark.parametrize("environment", [{}, {"PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}])
def test_russian_and_chinese_under_the_c_locale(repo, environment):
    repo.add_tasks({"title": "Поиск 搜索", "verify": "test -f 'файл 文件.txt'"})
    repo.agent("echo привет > 'web/файл 文件.txt'")

    summary = repo("run", LC_ALL="C", **environment)
    repo("task", "create", "Ещё 更多", "-c", "web", LC_ALL="C", **environment)

    assert "Поиск 搜索" in summary.stdout
    assert "Поиск 搜索" in repo.prompt(1)
    assert repo.file("web/файл 文件.txt") == "привет"
    assert repo.task("web-2")["title"] == "Ещё 更多"


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"test": ""}, "nothing to judge web/web-1 by"),
        ({"test": "no-such-tool test"}, "no-such-tool"),
        ({"setup": "echo registry is down; false"}, "registry is down"),
    ],
)
def test_gates_that_cannot_run_stop_the_run_before_any_agent(repo, settings, words):
    repo.configure(web=settings)
    repo.add_tasks("Task")
    tip = repo.tip

    assert words in repo("run", code=2).stderr
    assert (repo.tip, repo.runs) == (tip, [])


def test_a_gate_that_hangs_fails_at_gate_timeout(repo):
    repo.configure(limits={"gate_timeout": "1s", "max_retries": 1})
    repo.add_tasks({"title": "Task", "verify": "sleep 600"})
    repo("run", code=1)
    assert "verify of web timed out" in repo.task()["reason"]


def test_run_timeout_ends_the_agent_and_keeps_its_work_uncharged(repo):
    repo.configure(limits={"run_timeout": "4s"})
    repo.add_tasks("Slow", "Never started")
    repo.agent(f"{HONEST}; sleep 600")

    assert "run_timeout" in repo("run").stderr

    task = repo.task()
    assert (task["status"], task["attempts"], repo.runs) == ("pending", 0, ["web-1"])
    assert "web/web-1.txt" in repo.files(task["kept_branch"])


def test_the_daily_cap_stops_the_run(repo):
    repo.configure(limits={"max_agent_runs_per_day": 1})
    repo.add_tasks("First", "Second")

    assert "max_agent_runs_per_day" in repo("run", code=3).stderr
    repo.clone("fresh")("run", code=3)

    assert (repo.runs, repo.task("web-2")["status"]) == (["web-1"], "pending")


def test_keys_and_tokens_reach_only_who_needs_them_and_are_masked(repo):
    secrets = {"GITHUB_TOKEN": "forge-token-123456", "MY_API_KEY": "agent-key-1234567", "UNLISTED": "private"}
    repo.configure(agent={"pass_env": ["MY_API_KEY", "GITHUB_TOKEN"]}, limits={"max_retries": 1})
    repo.add_tasks("Leaks nothing", {"title": "Prints it", "verify": "echo $MY_API_KEY; false"})
    repo.agent(f"""{HONEST}; env | tee "$OUT/env"; answer "{{\\"summary\\": \\"I used $MY_API_KEY\\"}}" """)

    run = repo("run", code=1, **secrets)

    seen = (repo.out / "env").read_text()
    assert [name for name, value in secrets.items() if value in seen] == ["MY_API_KEY"]
    logs = "".join(path.read_text() for path in (repo.folder / "home").rglob("*.log"))
    for written in (run.text, logs, repo.published("log", "--all", "-p")):
        assert "***" in written
        assert secrets["MY_API_KEY"] not in written


def test_one_bad_field_does_not_lose_the_rest_of_the_answer(repo):
    repo.add_tasks("Add search")
    repo.agent("""answer '{"deleted": [], "blocked": "Which index?"}'""")
    repo("run")
    assert (repo.task()["status"], repo.task()["reason"]) == ("blocked", "Which index?")


def test_what_an_earlier_gate_built_cannot_stand_in_for_a_deleted_source(repo):
    repo.configure(web={"test": "cp app.txt built.ignored; test -e built.ignored"})
    repo.add_tasks("Tidy up")
    repo.agent("""rm web/app.txt; answer '{"deleted": {"web/app.txt": "unused"}}'""")
    repo("run", "--max-retries=1", code=1)
    assert repo.landings == []


def test_a_file_outside_the_components_is_judged_by_all_of_them(repo):
    repo.configure(backend={"test": "! grep -s BUG ../shared.cfg"})
    repo.add_tasks("Tune")
    repo.agent("echo BUG > shared.cfg")
    assert "test of backend failed" in repo("run", "--max-retries=1", code=1).stderr
