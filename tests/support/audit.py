"""The promises, checked from the remote's history and reflog alone.

Every task's id must name the files that it adds, and web/ID.txt starts with "done" or with the title that it was
written for. Ada is the person. The reflog tells who pushed, where GIT_COMMITTER_NAME has told the remote.
"""

import json
import subprocess
import tempfile
import tomllib
from collections import Counter
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import PurePosixPath

from nightcrew.system.git.repository import Git, Repository
from support.repo import CONFIG

FOLDER = "ai_docs/agent/web"
PERSON = "Ada"


def audit(repo, *, max_retries=3, cap=100):
    """Raise at the first promise that was broken, or else return figures."""
    replay = _Replay(repo, max_retries, cap)
    reflog = repo.published("reflog", "--format=%H %gn", "main").splitlines()
    assert reflog
    for line in reversed(reflog):
        tip, _, pusher = line.partition(" ")
        replay.check_push(tip, pusher)
    replay.check_last_state()
    return {
        "landings": replay.landings,
        "standing": len(replay.tip.standing),
        "agent_runs": replay.agent_runs,
        "takeovers": replay.takeovers.total(),
        "pushes": len(reflog),
        "rewound commits": len(replay.rewound),
    }


def audit_checkout(checkout, files, status, private_text):
    """Raise unless a person's uncommitted files are as they left them, and unpublished, in a sound repository."""
    for path, text in files.items():
        file = checkout.root / path
        assert (file.read_text() if file.exists() else None) == text, f"the uncommitted {path} was changed"
    assert checkout.git("status", "--porcelain", "--", *files) == status, "what was staged has changed"
    everything = Git.at(checkout.remote, checkout.env)("cat-file", "--batch-all-objects", "--batch").stdout
    assert private_text.encode() not in everything, "uncommitted work was published"
    fsck = Git.at(checkout.root, checkout.env).attempt("fsck", "--strict", "--no-dangling")
    assert fsck.ok, f"the checkout is damaged: {fsck.text} {fsck.stderr}"


@dataclass
class _Commit:
    """This is a commit, with what it and its ancestors show."""

    id: str | None = None
    files: dict = field(default_factory=dict)
    tasks: dict = field(default_factory=dict)
    claim_tokens: dict = field(default_factory=dict)
    agent_runs: int = 0
    history: str = ""
    landed: dict = field(default_factory=dict)
    """This is the last landing of each task."""
    standing: dict = field(default_factory=dict)
    """These landings are not reverted."""

    @property
    def completed(self):
        done = [task for task in self.tasks.values() if task.get("status") == "completed"]
        return {task["id"]: task["evidence"]["commit"] for task in done}


@dataclass
class _Landing:
    """This is a task's last landing, which a rewind may have removed."""

    commit: str
    work: str
    seen_by: set = field(default_factory=set)
    is_retried: bool = False


class _Replay:
    """A replay holds what the pushes so far have shown, and checks each new one against that."""

    def __init__(self, repo, max_retries, cap):
        self.repo = repo
        self.remote = Repository(Git.at(repo.remote, repo.env), repo.remote, repo.remote, repo.remote)
        self.max_retries = max_retries
        self.cap = cap
        self.tip = _Commit()
        self.commits = {}
        self.rewound = set()
        self.last_landings = {}
        self.landings = 0
        self.agent_runs = 0
        self.takeovers = Counter()
        self.config_changes = Counter()

    def check_push(self, tip, pusher):
        old = [f"^{self.tip.id}"] if self.tip.id else []
        removed = self.remote.git("rev-list", self.tip.id, f"^{tip}").text.split() if old else []
        assert pusher == PERSON or not removed, f"the push of {tip} was forced"
        self.rewound.update(removed)

        log = self.remote.git("log", "--reverse", "--format=%H|%P|%an|%(trailers:key=Task,valueonly)%x00", tip, *old)
        for line in log.fields:
            commit, parent, author, task = line.strip().split("|")
            assert pusher == PERSON or commit not in self.rewound, f"the rewound {commit} was brought back"
            assert pusher == PERSON or author != PERSON or not self.agent_runs, f"a person's {commit} was published"
            assert commit != tip or not task, f"{task} was pushed without its status"
            if commit not in self.commits:
                self._check_commit(commit, self.commits.get(parent, _Commit()), author, task, pusher)
        self.tip = self.commits[tip]
        for task_id, landing in self.last_landings.items():
            if self.tip.landed.get(task_id) == landing.commit:
                landing.seen_by.add(pusher)

    def _check_commit(self, commit_id, parent, author, task, pusher):
        commit = self._read(commit_id, parent)
        self.commits[commit_id] = commit
        paths = commit.files.keys() | parent.files.keys()
        changed = {path for path in paths if commit.files.get(path) != parent.files.get(path)}
        if author == PERSON:
            self._follow_person(commit, changed)
        elif task:
            task_id = task.removeprefix("web/")
            self._check_landing(commit, parent, task_id, changed)
            self._check_not_repeated(commit, parent, task_id, pusher)
            commit.landed[task_id] = commit.standing[task_id] = commit_id
            self.landings += 1
        else:
            is_state = all(path.startswith("ai_docs/agent/") and path != CONFIG for path in changed)
            assert is_state, f"more than state was changed at {commit_id}"
            events = self._new_events(commit, parent)
            self._check_tasks(commit, parent, events)
            self._check_claims(commit, parent, events)
            self._check_spending(commit, parent)

    def _read(self, commit_id, parent):
        files = self.remote.entries(commit_id)
        stored = {path: self._text(files[path]) for path in sorted(files) if path.startswith(FOLDER)}
        tasks = json.loads(stored.get(f"{FOLDER}/task_list.json", "{}")).get("tasks", [])
        agent_state = json.loads(stored.get(f"{FOLDER}/agent_state.json", "{}"))
        return _Commit(
            id=commit_id,
            files=files,
            tasks={task.get("id", f"web-{number}"): task for number, task in enumerate(tasks, 1)},
            claim_tokens={task_id: lease["token"] for task_id, lease in agent_state.get("claims", {}).items()},
            agent_runs=sum(day["agent_runs"] for day in agent_state.get("spend", {}).values()),
            history="".join(text for path, text in stored.items() if "/history/" in path),
            landed=dict(parent.landed),
            standing=dict(parent.standing),
        )

    def _text(self, entry):
        return self.remote.read([entry.id])[entry.id].decode()

    def _follow_person(self, commit, changed):
        message = self.remote.message(commit.id)
        commit.standing = {task_id: landing for task_id, landing in commit.standing.items() if landing not in message}
        if CONFIG in changed:
            # Work that was begun by the old rules may be sent back once.
            self.config_changes.update(commit.claim_tokens.keys())

    # Landings

    def _check_landing(self, commit, parent, task_id, changed):
        task = parent.tasks[task_id]
        config = tomllib.loads(self._text(parent.files[CONFIG]))
        for path in changed:
            assert PurePosixPath(path).stem == task_id, f"{task_id} landed {path}, which is not its work"
            is_protected = any(fnmatch(path, pattern) for pattern in config.get("protect", []))
            assert not is_protected, f"{task_id} changed the protected {path} at {commit.id}"
        is_green = self._passes(commit, config["components"]["web"]["test"])
        assert is_green, f"{task_id} fails the test of its parent's config at {commit.id}"
        written_for = self._text(commit.files[f"web/{task_id}.txt"]).splitlines()[0]
        assert written_for in ("done", task["title"]), f"{task_id} was done for another wording at {commit.id}"
        for prerequisite in task.get("dependencies", []):
            assert prerequisite in parent.standing, f"{task_id} landed without {prerequisite} at {commit.id}"

    def _passes(self, commit, test):
        with tempfile.TemporaryDirectory() as folder:
            archive = self.remote.git("archive", f"{commit.id}:web").stdout
            subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
            return subprocess.run(["sh", "-c", test], cwd=folder, capture_output=True).returncode == 0

    def _check_not_repeated(self, commit, parent, task_id, pusher):
        assert task_id not in parent.standing, f"{task_id} landed twice at {commit.id}"
        work = commit.files[f"web/{task_id}.txt"].id
        last = self.last_landings.get(task_id)
        if last and not last.is_retried:
            # A rewind takes the state with it, so a clone that never saw the landing cannot know of it.
            could_not_know = last.commit in self.rewound and pusher not in last.seen_by
            assert could_not_know, f"{task_id} was undone, and landed again unasked at {commit.id}"
            assert work != last.work, f"the rewound work on {task_id} landed again at {commit.id}"
        self.last_landings[task_id] = _Landing(commit.id, work)

    # State commits

    def _new_events(self, commit, parent):
        assert commit.history.startswith(parent.history), f"history was lost at {commit.id}"
        return [json.loads(line) for line in commit.history.removeprefix(parent.history).splitlines()]

    def _check_tasks(self, commit, parent, events):
        # A task that was reverted stays completed until that is noticed.
        agree = commit.standing.items() <= commit.completed.items() <= commit.landed.items()
        assert agree, f"code and status differ at {commit.id}"
        names = {PurePosixPath(path).name for path in commit.files}
        for task_id in commit.standing:
            assert f"{task_id}.txt" in names, f"landed work is missing at {commit.id}"
        edited = {event["task"] for event in events if event["action"] == "task_edit"}
        for task_id, task in commit.tasks.items():
            assert task.get("attempts", 0) <= self.max_retries, f"too many attempts at {commit.id}"
            old_title = parent.tasks.get(task_id, task)["title"]
            assert task["title"] == old_title or task_id in edited, f"a rewording was lost at {commit.id}"
        for event in events:
            is_retry = event.get("old_status") == "skipped" and event["new_status"] == "pending"
            if is_retry and event["operator"] == PERSON and event["task"] in self.last_landings:
                self.last_landings[event["task"]].is_retried = True

    def _check_claims(self, commit, parent, events):
        taken_over = {event["task"] for event in events if event["action"] == "takeover"}
        for task_id in commit.claim_tokens.keys() & parent.claim_tokens.keys():
            if commit.claim_tokens[task_id] != parent.claim_tokens[task_id]:
                assert task_id in taken_over, f"two workers had one task at {commit.id}"
        self.takeovers.update(taken_over)

    def _check_spending(self, commit, parent):
        is_bounded = parent.agent_runs <= commit.agent_runs <= self.cap
        assert is_bounded, f"agent runs were refunded or overspent at {commit.id}"
        self.agent_runs += commit.agent_runs - parent.agent_runs

    def check_last_state(self):
        assert self.tip.completed == self.tip.standing, "a reverted task is still completed"
        for task_id, task in self.tip.tasks.items():
            if task["status"] == "completed":
                excused = self.takeovers[task_id] + self.config_changes[task_id]
                assert task["attempts"] <= 1 + excused, f"{task_id} was charged for an outage or a rewording"
            elif task["status"] == "failed" and "crash" not in task["reason"]:
                kept = self.repo.files(task["kept_branch"]) if task.get("kept_branch") else set()
                assert f"web/{task_id}.txt" in kept, f"the work on {task_id} was lost"
