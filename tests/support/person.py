"""The person in the soak test. Ada works in a clone of her own, and in the checkout of one runner."""

import json
import subprocess
import time
from collections import Counter

from support.audit import PERSON, audit_checkout
from support.repo import CONFIG, GIT, NIGHTCREW, TASK_LIST

PRIVATE = "Ada is not ready to show this."
SECONDS_BEFORE_RETRY = 3
# Ada has done all that she set out to do when about this share of the tasks has landed.
BUSY_SHARE = 0.6
TASKS_FOR_EACH_ROUND = 50


class Person:
    """She does each of her acts once in a round, in an order that the seed decides, as the tasks land."""

    def __init__(self, clone, checkout, chance, paired):
        self.clone = clone
        self.checkout = checkout
        self.chance = chance
        self.paired = paired
        self.counts = Counter()
        self.skipped_since = {}
        self.uncommitted = {}
        self.status = ""
        clone.git("config", "user.name", PERSON)

        task_count = len(clone.tasks())
        self.last_task = f"web-{task_count}"
        """This is assigned to her until she is done, so that the runners cannot finish first."""
        acts = [self.tighten_test, self.protect_notes]
        for _ in range(max(1, task_count // TASKS_FOR_EACH_ROUND)):
            acts += [self.push_code, self.rename, self.reword, self.revert, self.rewind, self.collect_garbage]
        chance.shuffle(acts)
        self.acts = [self.work_in_checkout, *acts, self.work_in_checkout, self.hand_over_last_task]
        self.landings_for_each_act = BUSY_SHARE * task_count / len(self.acts)

    def act(self):
        """Do what is due. An act that finds nothing to work on, or loses a race, is tried again next time."""
        self.retry_skipped()
        while self.acts and self._is_due() and self.acts[0]():
            self.counts[self.acts.pop(0).__name__.replace("_", " ")] += 1

    def check_checkout(self):
        audit_checkout(self.checkout, self.uncommitted, self.status, PRIVATE)

    def _is_due(self):
        return len(self.clone.landings) >= int(self.counts.total() * self.landings_for_each_act)

    # In her own clone

    def push_code(self):
        def change():
            self.clone.write({f"web/by-hand-{self.counts['push code']}.txt": "By hand\n"})

        return self._push("Add a file", change)

    def rename(self):
        def change():
            task_id = self.chance.choice(list(self._untouched_landings()))
            (self.clone.root / "web/moved").mkdir(exist_ok=True)
            self.clone.git("mv", f"web/{task_id}.txt", "web/moved")

        return self._push("Move a file", change, needs_landing=True)

    def reword(self):
        """Reword a task that is being worked on, if there is one, by a command or in the file."""
        tasks = self.clone.tasks()
        running = [task_id for task_id, task in tasks.items() if task.get("status") == "in_progress"]
        task_id = self.chance.choice(running or [self.last_task])
        title = f"Task {task_id} wording {self.counts['reword'] + 2}"
        if self.chance.random() < 0.5:
            return self._nightcrew("task", "edit", task_id, "--title", title)

        def change():
            text = (self.clone.root / TASK_LIST).read_text()
            self.clone.write({TASK_LIST: text.replace(json.dumps(tasks[task_id]["title"]), json.dumps(title))})

        return self._push("Reword a task", change)

    def revert(self):
        """Revert a task, and if she can, one that an open task builds on."""
        self._catch_up()
        landings = self._untouched_landings()
        if not landings:
            return False
        needed = set()
        for task in self.clone.tasks().values():
            if task.get("status") != "completed":
                needed.update(task.get("dependencies", []))
        task_id = self.chance.choice(sorted(needed & landings.keys()) or list(landings))
        self.clone.git("revert", "--no-edit", landings[task_id])
        return self._try_push()

    def rewind(self):
        """Take the last landing off the branch, with all that came after it."""
        self._catch_up()
        landing = self.clone.git("log", "-1", "--format=%H", "--grep=^Task: ")
        if not landing:
            return False
        self.clone.git("reset", "-q", "--hard", f"{landing}^")
        return self._try_push("--force-with-lease")

    def tighten_test(self):
        def change():
            self._edit_config('test = "true', 'test = "! ls *.sloppy')
            for file in self.clone.root.glob("web/*.sloppy"):
                file.unlink()

        return self._push("Refuse sloppy work", change)

    def protect_notes(self):
        return self._push("Protect the notes", lambda: self._edit_config("protect = []", 'protect = ["web/notes/*"]'))

    def retry_skipped(self):
        """Ask for an undone task again, a while after the runners have noticed."""
        skipped = [task_id for task_id, task in self.clone.tasks().items() if task.get("status") == "skipped"]
        self.skipped_since = {task_id: self.skipped_since.get(task_id, time.monotonic()) for task_id in skipped}
        for task_id, since in self.skipped_since.items():
            if time.monotonic() - since >= SECONDS_BEFORE_RETRY:
                self._nightcrew("task", "retry", task_id)

    def hand_over_last_task(self):
        return self._nightcrew("task", "edit", self.last_task, "--assignee", "")

    def _untouched_landings(self):
        """Return the landings, by task, whose files are where they landed. Those of a pair are left alone."""
        landings = {}
        for task in json.loads((self.clone.root / TASK_LIST).read_text())["tasks"]:
            is_in_place = task.get("status") == "completed" and (self.clone.root / f"web/{task['id']}.txt").exists()
            if is_in_place and task["id"] not in self.paired:
                landings[task["id"]] = task["evidence"]["commit"]
        return landings

    def _edit_config(self, old, new):
        text = (self.clone.root / CONFIG).read_text()
        assert old in text
        self.clone.write({CONFIG: text.replace(old, new)})

    def _catch_up(self):
        self.clone.git("fetch", "-q")
        self.clone.git("reset", "-q", "--hard", "origin/main")

    def _push(self, subject, change, *, needs_landing=False):
        self._catch_up()
        if needs_landing and not self._untouched_landings():
            return False
        change()
        self.clone.git("add", "-A")
        self.clone.git("commit", "-qm", subject, "--allow-empty")
        return self._try_push()

    def _try_push(self, *options):
        """Push, under her name in the remote's reflog, and say whether she won the race."""
        env = self.clone.env | {"GIT_COMMITTER_NAME": PERSON}
        push = subprocess.run([GIT, "push", *options], cwd=self.clone.root, env=env, capture_output=True)
        return push.returncode == 0

    def _nightcrew(self, *args):
        self._catch_up()
        self.clone(*args, program=(NIGHTCREW,))
        return True

    # In a runner's checkout

    def work_in_checkout(self):
        """Leave an edit, a new file, a staged file and a moved file there. The first time, no runner has started."""
        root = self.checkout.root
        text = f"{PRIVATE} Draft {self.counts['work in checkout']}.\n"
        if not self.uncommitted:
            self.uncommitted = {"web/staged.txt": text, "common/app.txt": None}
            self.checkout.write({"web/staged.txt": text})
            self.checkout.git("add", "web/staged.txt")
            moved = (root / "common/app.txt").rename(root / "common/moved.txt")
            self.uncommitted["common/moved.txt"] = moved.read_text()
        drafts = {"web/app.txt": text, "web/draft.txt": text}
        for path in drafts.keys() & self.uncommitted.keys():
            assert (root / path).read_text() == self.uncommitted[path], f"the uncommitted {path} was changed"
        self.checkout.write(drafts)
        self.uncommitted |= drafts
        self.status = self.status or self.checkout.git("status", "--porcelain", "--", *self.uncommitted)
        return True

    def collect_garbage(self):
        # Git gives up if a ref is locked just then.
        command = [GIT, "gc", "-q", "--prune=now"]
        return subprocess.run(command, cwd=self.checkout.root, env=self.clone.env, capture_output=True).returncode == 0
