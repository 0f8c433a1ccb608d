"""The promises, checked from the remote's history alone. Every task's id must name a file that it adds."""

import json
from collections import Counter

from nightcrew.system.git.repository import Git, Repository

FOLDER = "ai_docs/agent/web"


def audit(repo, *, is_green=lambda files: True, max_retries=3, cap=100):
    """Raises at the first promise that was broken. Returns figures."""
    remote = Repository(Git.at(repo.remote, repo.env), repo.remote, repo.remote, repo.remote)
    log = repo.published("log", "--reverse", "--format=%H %P|%(trailers:key=Task,valueonly,separator=%x20)", "main")
    pushed = set(repo.published("reflog", "--format=%H", "main").split())
    commits = [(*ids.split()[:1], task.removeprefix("web/")) for ids, task in (e.split("|") for e in log.splitlines())]
    assert pushed and pushed <= {commit for commit, _ in commits}, "a push was forced"
    landed, claims, spent, history, figures = {}, {}, 0, "", Counter()
    for commit, task_id in commits:
        files = remote.entries(commit)
        if task_id:
            assert task_id not in landed, f"{task_id} landed twice"
            assert commit not in pushed, f"{task_id} was pushed without its status"
            assert is_green(files), f"{task_id} landed on code that it fails with"
            landed[task_id] = commit
            continue
        stored = remote.read(f"{commit}:{path}" for path in files if path.startswith(FOLDER))
        stored = {name.partition(f"{FOLDER}/")[2]: data.decode() for name, data in stored.items()}
        tasks = json.loads(stored.get("task_list.json", "{}")).get("tasks", [])
        done = {task["id"]: task["evidence"]["commit"] for task in tasks if task.get("status") == "completed"}
        assert done == landed, f"code and status differ at {commit}"
        assert all(f"web/{task_id}.txt" in files for task_id in landed), f"landed work is missing at {commit}"
        assert all(task.get("attempts", 0) <= max_retries for task in tasks), f"too many attempts at {commit}"

        earlier, history = history, "".join(text for name, text in stored.items() if name.startswith("history/"))
        assert history.startswith(earlier), f"history was lost at {commit}"
        events = [json.loads(line) for line in history[len(earlier) :].splitlines()]
        taken_over = {event["task"] for event in events if event["action"] == "takeover"}
        state = json.loads(stored.get("agent_state.json", "{}"))
        before, claims = claims, {task_id: lease["token"] for task_id, lease in state.get("claims", {}).items()}
        changed = {task_id for task_id in claims.keys() & before.keys() if claims[task_id] != before[task_id]}
        assert changed <= taken_over, f"two workers had one task at {commit}"
        figures.update(f"takeover {task_id}" for task_id in taken_over)

        before, spent = spent, sum(day["agent_runs"] for day in state.get("spend", {}).values())
        assert before <= spent <= cap, f"agent runs were refunded or overspent at {commit}"
    for task in tasks:
        crashes = figures[f"takeover {task['id']}"]
        if task["status"] == "completed":
            assert task["attempts"] <= 1 + crashes, f"{task['id']} was charged for an outage"
        elif task["status"] == "failed" and "crash" not in task["reason"]:
            assert f"web/{task['id']}.txt" in repo.files(task["kept_branch"]), f"the work on {task['id']} was lost"
    return {"landings": len(landed), "agent_runs": spent, "takeovers": figures.total(), "pushes": len(pushed)}
