"""The soak test's audit must be able to fail. Each test here doctors a history, which is written by hand."""

import json

import pytest

from support.audit import FOLDER, audit, audit_checkout
from support.repo import CONFIG, TASK_LIST, monorepo

HISTORY = f"{FOLDER}/history/2030-01.jsonl"


class Forger:
    """A forger writes commits as nightcrew would, and pushes them under any name."""

    def __init__(self, repo):
        self.repo = repo
        self.tasks = {
            "web-1": {"id": "web-1", "title": "First", "status": "pending", "attempts": 1},
            "web-2": {"id": "web-2", "title": "Second", "status": "pending", "attempts": 1, "dependencies": ["web-1"]},
        }
        self.agent_runs = 1
        self.token = "first"
        self.events = [{"action": "task_create", "task": "web-1"}]
        self.save()

    def commit(self, files, message, author="nightcrew"):
        self.repo.write(files)
        self.repo.git("add", "-A")
        self.repo.git("commit", "-q", "--allow-empty", "-m", message, f"--author={author} <a@example.com>")
        return self.repo.git("rev-parse", "HEAD")

    def push(self, pusher="runner"):
        self.repo.env["GIT_COMMITTER_NAME"] = pusher
        self.repo.git("push", "-q", "--force", "origin", "HEAD:main")

    def save(self, pusher="runner"):
        agent_state = {"claims": {"web-2": {"token": self.token}}, "spend": {"day": {"agent_runs": self.agent_runs}}}
        files = {
            TASK_LIST: {"tasks": list(self.tasks.values())},
            f"{FOLDER}/agent_state.json": agent_state,
            HISTORY: "".join(f"{json.dumps(event)}\n" for event in self.events),
        }
        self.commit(files, "State")
        self.push(pusher)

    def land(self, task_id="web-1", text="done", more=None, pusher="runner"):
        landing = self.commit({f"web/{task_id}.txt": text, **(more or {})}, f"Work\n\nTask: web/{task_id}")
        self.tasks[task_id] |= {"status": "completed", "evidence": {"commit": landing}}
        self.save(pusher)
        return landing

    def as_person(self, *git_args):
        self.repo.git(*git_args)
        self.push("Ada")

    def revert(self, landing):
        self.as_person("revert", "--no-edit", landing)

    def rewind(self, landing):
        self.as_person("reset", "--hard", f"{landing}^")

    def configure(self, **changes):
        self.repo.configure(**changes)
        self.as_person("commit", "-am", "Tighten the config")


@pytest.fixture
def forger(tmp_path):
    return Forger(monorepo(tmp_path))


def assert_broken(forger, promise):
    with pytest.raises(AssertionError, match=promise):
        audit(forger.repo)


def test_a_landing_that_was_undone_and_retried_may_land_again(forger):
    forger.revert(forger.land())
    forger.tasks["web-1"]["status"] = "pending"
    retry = {"task": "web-1", "old_status": "skipped", "new_status": "pending", "operator": "Ada"}
    forger.events.append({"action": "status_change", **retry})
    forger.save()
    forger.rewind(forger.land())
    forger.land(text="First", pusher="stranger")
    assert audit(forger.repo)["landings"] == 3


def test_a_forced_push_is_found(forger):
    forger.repo.git("reset", "--hard", "HEAD^")
    forger.save()
    assert_broken(forger, "was forced")


def test_a_rewound_commit_that_comes_back_is_found(forger):
    landing = forger.land()
    forger.rewind(landing)
    forger.repo.git("reset", "--hard", landing)
    forger.save()
    assert_broken(forger, "brought back")


def test_a_persons_commit_in_a_runners_push_is_found(forger):
    forger.commit({"web/mine.txt": "mine"}, "Not ready", author="Ada")
    forger.save()
    assert_broken(forger, "a person's .* was published")


def test_a_landing_without_its_status_is_found(forger):
    forger.commit({"web/web-1.txt": "done"}, "Work\n\nTask: web/web-1")
    forger.push()
    assert_broken(forger, "without its status")


def test_a_second_landing_is_found(forger):
    forger.land()
    forger.land(text="First")
    assert_broken(forger, "landed twice")


@pytest.mark.parametrize("undo", [Forger.revert, Forger.rewind])
def test_an_undone_task_that_lands_unasked_is_found(forger, undo):
    undo(forger, forger.land())
    forger.land(text="First")
    assert_broken(forger, "landed again unasked")


def test_rewound_work_that_another_runner_lands_is_found(forger):
    forger.rewind(forger.land())
    forger.commit({}, "State")
    forger.land(pusher="stranger")
    assert_broken(forger, "rewound work")


def test_a_landing_on_a_reverted_prerequisite_is_found(forger):
    forger.revert(forger.land())
    forger.land("web-2")
    assert_broken(forger, "landed without web-1")


def test_a_revert_that_nobody_noticed_is_found(forger):
    forger.revert(forger.land())
    assert_broken(forger, "still completed")


def test_a_landing_that_fails_a_stricter_test_is_found(forger):
    forger.configure(web={"test": "! test -f web-1.txt"})
    forger.land()
    assert_broken(forger, "fails the test")


def test_a_landing_on_a_protected_path_is_found(forger):
    forger.configure(protect=["web/web-*"])
    forger.land()
    assert_broken(forger, "changed the protected")


def test_work_for_another_wording_is_found(forger):
    forger.land(text="An older title")
    assert_broken(forger, "another wording")


def test_a_landing_of_more_than_the_work_is_found(forger):
    forger.land(more={"web/app.txt": "changed"})
    assert_broken(forger, "not its work")


def test_a_state_commit_that_changes_the_config_is_found(forger):
    forger.repo.write({CONFIG: ""})
    forger.save()
    assert_broken(forger, "more than state")


def test_landed_work_that_is_missing_is_found(forger):
    forger.land()
    forger.repo.git("rm", "web/web-1.txt")
    forger.as_person("commit", "-m", "Lose it")
    forger.save()
    assert_broken(forger, "work is missing")


@pytest.mark.parametrize(
    ("changes", "promise"),
    [
        ({"status": "completed", "evidence": {"commit": "none"}}, "code and status differ"),
        ({"attempts": 4}, "too many attempts"),
        ({"title": "An older title"}, "rewording was lost"),
        ({"status": "failed", "reason": "red"}, "work on web-1 was lost"),
    ],
)
def test_a_doctored_task_is_found(forger, changes, promise):
    forger.tasks["web-1"] |= changes
    forger.save()
    assert_broken(forger, promise)


def test_an_attempt_that_was_charged_for_nothing_is_found(forger):
    forger.tasks["web-1"]["attempts"] = 2
    forger.land()
    assert_broken(forger, "was charged")


@pytest.mark.parametrize(
    ("name", "value", "promise"),
    [
        ("events", [], "history was lost"),
        ("token", "second", "two workers"),
        ("agent_runs", 0, "refunded or overspent"),
        ("agent_runs", 101, "refunded or overspent"),
    ],
)
def test_a_doctored_state_is_found(forger, name, value, promise):
    setattr(forger, name, value)
    forger.save()
    assert_broken(forger, promise)


def overwrite(repo):
    repo.write({"draft.txt": "other"})


def stage(repo):
    repo.git("add", "draft.txt")


def publish(repo):
    repo.commit({"copy.txt": "private"})


def damage(repo):
    blob = repo.git("rev-parse", "HEAD:web/app.txt")
    (repo.root / ".git/objects" / blob[:2] / blob[2:]).unlink()


@pytest.mark.parametrize(
    ("harm", "promise"),
    [(overwrite, "was changed"), (stage, "was staged"), (publish, "was published"), (damage, "is damaged")],
)
def test_harm_to_a_checkout_is_found(tmp_path, harm, promise):
    repo = monorepo(tmp_path)
    files = {"draft.txt": "private"}
    repo.write(files)
    audit_checkout(repo, files, "?? draft.txt", "private")
    harm(repo)
    with pytest.raises(AssertionError, match=promise):
        audit_checkout(repo, files, "?? draft.txt", "private")
