"""The promises, checked from the remote's history alone. Every task's id must name a file that it adds."""

import json
from collections import Counter

from nightcrew.system.git.repository import Git, Repository

FOLDER = "ai_docs/agent/web"


def audit(repo, *, is_green=lambda files: True, max_retries=3, cap=100):
    """Raise at the first promise that was broken, or else return figures."""
    remote = Repository(Git.at(repo.remote, repo.env), repo.remote, repo.remote, repo.remote)
    commits = _commits(repo)
    pushed = set(repo.published("reflog", "--format=%H", "main").split())
    assert pushed
    assert pushed <= commits.keys(), "a push was forced"

    replay = _Replay(max_retries, cap)
    for commit, task_id in commits.items():
        files = remote.entries(commit)
        if task_id:
            assert task_id not in replay.landed, f"{task_id} landed twice"
            assert commit not in pushed, f"{task_id} was pushed without its status"
            assert is_green(files), f"{task_id} landed on code that it fails with"
            replay.landed[task_id] = commit
        else:
            stored = _state_files(remote, commit, files)
            replay.check_tasks(commit, stored, files)
            replay.check_claims(commit, stored)
            replay.check_spending(commit, stored)
    _check_last_state(repo, replay)
    return {
        "landings": len(replay.landed),
        "agent_runs": replay.agent_runs,
        "takeovers": replay.takeovers.total(),
        "pushes": len(pushed),
    }


def _commits(repo):
    """Return the commits of main, oldest first, each with the id of the task that it lands, or with ""."""
    log = repo.published("log", "--reverse", "--format=%H|%(trailers:key=Task,valueonly,separator=%x20)", "main")
    commits = {}
    for line in log.splitlines():
        commit, task = line.split("|")
        commits[commit] = task.removeprefix("web/")
    return commits


def _state_files(remote, commit, files):
    """Return the text of the component's state files, by their paths inside its folder."""
    stored = remote.read(f"{commit}:{path}" for path in files if path.startswith(FOLDER))
    return {name.partition(f"{FOLDER}/")[2]: data.decode() for name, data in stored.items()}


def _agent_state(stored):
    return json.loads(stored.get("agent_state.json", "{}"))


class _Replay:
    """A replay holds what the commits so far have shown, and checks each new state against that."""

    def __init__(self, max_retries, cap):
        self.max_retries = max_retries
        self.cap = cap
        self.landed = {}
        self.tasks = []
        self.claim_tokens = {}
        self.history = ""
        self.agent_runs = 0
        self.takeovers = Counter()

    def check_tasks(self, commit, stored, files):
        self.tasks = json.loads(stored.get("task_list.json", "{}")).get("tasks", [])
        completed = {task["id"]: task["evidence"]["commit"] for task in self.tasks if task.get("status") == "completed"}
        assert completed == self.landed, f"code and status differ at {commit}"
        for task_id in self.landed:
            assert f"web/{task_id}.txt" in files, f"landed work is missing at {commit}"
        for task in self.tasks:
            assert task.get("attempts", 0) <= self.max_retries, f"too many attempts at {commit}"

    def check_claims(self, commit, stored):
        history = "".join(text for name, text in stored.items() if name.startswith("history/"))
        assert history.startswith(self.history), f"history was lost at {commit}"
        new_events = [json.loads(line) for line in history.removeprefix(self.history).splitlines()]
        taken_over = {event["task"] for event in new_events if event["action"] == "takeover"}

        tokens = {task_id: lease["token"] for task_id, lease in _agent_state(stored).get("claims", {}).items()}
        for task_id in tokens.keys() & self.claim_tokens.keys():
            if tokens[task_id] != self.claim_tokens[task_id]:
                assert task_id in taken_over, f"two workers had one task at {commit}"
        self.history = history
        self.claim_tokens = tokens
        self.takeovers.update(taken_over)

    def check_spending(self, commit, stored):
        agent_runs = sum(day["agent_runs"] for day in _agent_state(stored).get("spend", {}).values())
        assert self.agent_runs <= agent_runs <= self.cap, f"agent runs were refunded or overspent at {commit}"
        self.agent_runs = agent_runs


def _check_last_state(repo, replay):
    for task in replay.tasks:
        task_id = task["id"]
        if task["status"] == "completed":
            assert task["attempts"] <= 1 + replay.takeovers[task_id], f"{task_id} was charged for an outage"
        elif task["status"] == "failed" and "crash" not in task["reason"]:
            assert f"web/{task_id}.txt" in repo.files(task["kept_branch"]), f"the work on {task_id} was lost"
