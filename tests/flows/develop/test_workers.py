"""Several workers on one machine, and several runners that share only the remote."""

import json
import signal

import pytest

from nightcrew.system.process.machine import this_process
from support.audit import audit
from support.repo import HONEST, finish, meet, until, wait_for
from support.screen import on_terminal

pytestmark = pytest.mark.slow

LOCK = "ai_docs/agent/global_lock.json"
ALONE = 'mkdir "$OUT/alone" || touch "$OUT/overlap"; sleep 0.3; rmdir "$OUT/alone"'


def test_four_clones_race_over_sixteen_tasks(repo):
    repo.configure(limits={"max_runners": 4, "max_iterations": 16})
    repo.add_tasks(*(f"Task {number}" for number in range(16)))
    repo.agent(f"{meet(4)}; {HONEST}")

    for runner in [clone.start("run") for clone in [repo.clone(name) for name in "abcd"]]:
        finish(runner)

    assert sorted(repo.runs) == sorted(repo.tasks())
    assert audit(repo)["landings"] == len(repo.runs) == 16


def test_jobs_work_side_by_side_with_a_row_and_a_number_each(repo):
    repo.configure(limits={"max_iterations": 4})
    repo.add_tasks("First", "Second", "Third", {"title": "Last", "dependencies": ["web-1"]}, "One too many")
    repo.agent(f'echo $NIGHTCREW_WORKER >> "$OUT/workers"; {meet(3)}; sleep 0.6; {HONEST}')

    screen = on_terminal(repo, "run", "--jobs", "3")

    assert len(repo.landings) == len(set(repo.runs)) == len(repo.runs) == 4
    assert sorted((repo.out / "workers").read_text().split()[:3]) == ["1", "2", "3"]
    assert any(all(title in frame for title in ("First", "Second", "Third")) for frame in screen.split("\x1b[2K"))


def test_changes_that_fail_only_together_never_both_land(repo):
    repo.configure(web={"test": "! test -f web-1.txt -a -f web-2.txt"}, limits={"max_retries": 1})
    repo.add_tasks("Left", "Right")
    repo.agent(f"{meet(2)}; {HONEST}")

    repo("run", "-j2", code=1)

    assert sorted(task["status"] for task in repo.tasks().values()) == ["completed", "failed"]


def test_a_conflict_is_skipped_at_last_and_a_plan_reopens_it_once(repo):
    repo.configure(limits={"max_retries": 1})
    repo.add_tasks("Task")
    other = repo.clone("other")
    git = f"git -C {other.root} -c user.name=a -c user.email=a@b"
    theirs = (
        f"{git} pull -qr --autostash; echo $PROMPT > {other.root}/web/app.txt; {git} commit -qam Mine; {git} push -q"
    )
    repo.agent(f"echo ours > web/app.txt; {theirs}")

    for reopened in (["web-1"], []):
        repo("run", code=1)
        assert (repo.task()["status"], repo.task()["reason"]) == ("skipped", "conflict")
        assert [task["id"] for task in repo("plan", "--json").json["reopened"]] == reopened

    assert repo.runs == ["web-1", "web-1"]


def test_serial_gates_take_turns_across_the_clones_of_a_machine(repo):
    gate = f'echo $NIGHTCREW_WORKER >> "$OUT/workers"; {ALONE}'.replace("$OUT", str(repo.out))
    repo.configure(web={"test": gate, "serial_gates": True}, limits={"max_runners": 2})
    repo.add_tasks("First", "Second")
    repo.agent(f"{meet(2)}; {HONEST}")

    for runner in [clone.start("run") for clone in (repo, repo.clone("other"))]:
        finish(runner)

    assert not (repo.out / "overlap").exists()
    assert set((repo.out / "workers").read_text().split()) == {"1", "2"}


def test_a_live_holder_keeps_its_component_past_stale_after(repo):
    repo.configure(limits={"stale_after": "4s"})
    repo.add_tasks("Long", "Next")
    repo.agent(f"{until('go')}; {HONEST}")
    other, holder = repo.clone("other"), repo.start("run")
    wait_for(lambda: repo.runs)
    first = repo.agent_state()["claims"]["web-1"]
    wait_for(lambda: repo.published("log", "--format=%s").count("renew") >= 2)

    assert f"web is held by {first['holder']['name']}" in other("run").stdout
    [running] = other("status", "--json").json["running"]
    assert (running["claim"]["stale"], running["claim"]["age_seconds"] >= 4) == (False, True)

    (repo.out / "go").touch()
    finish(holder)
    assert repo.runs == ["web-1", "web-2"]


def test_the_global_lock_admits_one_worker_to_shared_components(repo):
    repo.configure(backend={"shared": True})
    repo.add_tasks("One", "Two", component="common")
    repo.add_tasks("Three", component="backend")
    repo.agent(f'{ALONE}; git -C {repo.remote} show main:{LOCK} > "$OUT/lock-$NIGHTCREW_TASK"; {HONEST}')

    repo("run", "-j3")

    assert (len(repo.landings), (repo.out / "overlap").exists()) == (3, False)
    assert json.loads((repo.out / "lock-common-2").read_text())["task"] == "common/common-2"
    assert json.loads(repo.file(LOCK)) == {"version": 1}


def test_work_that_strays_into_a_shared_component_queues_for_the_lock(repo):
    repo.add_tasks("Holds it", "Would take it next", component="common")
    repo.add_tasks("Strays")
    repo.agent(f"case $DIR in web) echo x > common/from-web.txt ;; *) {until('go')} ;; esac; {HONEST}")
    holder = repo.clone("other").start("run", "common")
    wait_for(lambda: repo.runs)

    waiter = repo.start("run", "web")
    wait_for(lambda: json.loads(repo.file(LOCK)).get("waiting") == ["web/web-1"])
    (repo.out / "go").touch()
    finish(waiter), finish(holder)

    assert repo.landings == ["common/common-1", "web/web-1", "common/common-2"]


def test_a_run_waits_for_a_live_prerequisite_while_it_has_time(repo):
    repo.add_tasks("Needed", component="common")
    repo.add_tasks({"title": "Needs it", "dependencies": ["common/common-1"]})
    repo.agent(f"{until('go')}; {HONEST}")
    holder = repo.clone("other").start("run", "common")
    wait_for(lambda: repo.runs)

    assert "waits for common/common-1" in repo("run", "web", NIGHTCREW_RUN_TIMEOUT="2s").stdout
    waiter = repo.start("run", "web")
    assert b"wait for another worker" in waiter.stderr.readline()
    (repo.out / "go").touch()
    finish(waiter), finish(holder)

    assert repo.landings == ["common/common-1", "web/web-1"]


@pytest.mark.parametrize("freed_by", ["expiry", "unlock", "an edit"])
def test_a_frozen_holder_is_replaced_and_lands_nothing(repo, freed_by):
    repo.add_tasks("Task", component="common")
    repo.agent(f'test "$PROMPT" = "$OUT/prompt-2" || {until("go")}; basename $PROMPT > common/$(basename $PROMPT).txt')
    frozen = repo.clone("other").start("run", NIGHTCREW_STALE_AFTER="1s" if freed_by == "expiry" else "")
    wait_for(lambda: repo.runs)
    frozen.send_signal(signal.SIGSTOP)

    if freed_by == "expiry":
        wait_for(lambda: repo.git("fetch", "-q") or "stale, holds the global lock" in repo("status").stdout)
    elif freed_by == "unlock":
        assert [each["id"] for each in repo("unlock", "common-1", "--json").json["freed"]] == ["common-1"]
    else:
        repo.git("pull", "-q")
        repo.write({"ai_docs/agent/common/agent_state.json": repo.agent_state("common") | {"status": "idle"}})
    repo("run")
    (repo.out / "go").touch()
    frozen.send_signal(signal.SIGCONT)

    assert "nothing was landed" in finish(frozen).stdout
    assert [name for name in repo.files() if "prompt" in name] == ["common/prompt-2.txt"]
    assert repo.task("common-1")["attempts"] == (1 if freed_by == "unlock" else 2)


def plant_claim(repo, holder):
    lease = {"holder": holder, "token": "t", "since": "2020-01-01T00:00:00Z", "expires": "2999-01-01T00:00:00Z"}
    tasks = {"tasks": [{"title": "Task", "status": "in_progress", "attempts": 1}]}
    state = {"status": "in_progress", "claims": {"web-1": lease}}
    repo.commit({"ai_docs/agent/web/task_list.json": tasks, "ai_docs/agent/web/agent_state.json": state})


def test_a_reused_process_id_is_no_live_holder(repo):
    me = this_process().model_dump()
    plant_claim(repo, me)
    repo("run")
    assert repo.runs == []

    plant_claim(repo, me | {"started": me["started"] - 60})
    repo("run")
    assert repo.landings == ["web/web-1"]


@pytest.mark.parametrize("ended", [{"status": "cancelled"}, {"status": "in_progress", "run_attempt": 2}])
def test_a_claim_is_free_once_its_ci_run_has_ended(repo, github, ended):
    plant_claim(repo, {"name": "runner", "ci_run": {"id": 7}})
    repo.agent(f'git -C {repo.remote} show main:ai_docs/agent/web/agent_state.json > "$OUT/state"; {HONEST}')
    github.runs["7"] = {"status": "in_progress", "run_attempt": 1}
    repo("run")
    assert repo.runs == []

    github.runs["7"] = ended
    repo("run", GITHUB_RUN_ID="8")

    assert repo.landings == ["web/web-1"]
    assert json.loads((repo.out / "state").read_text())["claims"]["web-1"]["holder"]["ci_run"]["id"] == 8
