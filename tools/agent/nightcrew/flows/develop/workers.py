"""The workers of one run, a thread each. The main thread hears signals, and talks to the forge."""

import threading
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import UTC, datetime

from nightcrew.errors import Interrupted, NightcrewError, Paused, of_machine
from nightcrew.flows.develop.merge_queue import Stacks
from nightcrew.flows.develop.picker import TaskPicker
from nightcrew.flows.develop.task_run import TaskRun
from nightcrew.flows.report.outcome import Stop, Summary
from nightcrew.flows.runtime import prompts
from nightcrew.flows.runtime.context import RunContext
from nightcrew.flows.runtime.worker import Worker, start_worker


class Crew:
    def __init__(
        self, run: RunContext, claims: TaskPicker, summary: Summary, instructions: str, *, waits: bool
    ) -> None:
        self._run, self._claims, self._summary, self._instructions = run, claims, summary, instructions
        self._waits, self._stacks = waits, Stacks(run.project)
        self._news = threading.Event()
        self._told, self._notified = "", 0

    def work(self, jobs: int) -> None:
        follower = self._run.project.sync.follower
        with follower.debounced(), ThreadPoolExecutor(jobs) as pool:
            shifts = [pool.submit(self._shift) for _ in range(jobs)]
            # The workers wait for git at first.
            prompts.load_ahead()
            while wait(shifts, timeout=0.1).not_done:
                follower.follow_if_due()
                if self._news.is_set():
                    self._news.clear()
                    self._notify()
                    self._run.tracker.update_in_passing()
        self._notify()
        for shift in shifts:
            shift.result()

    def _notify(self) -> None:
        news = self._summary.outcomes[self._notified :]
        self._notified += len(news)
        for outcome in (each for each in news if each.task.needs_person):
            self._run.notifier.task_needs_person(outcome)

    def _shift(self) -> None:
        try:
            with start_worker(self._run) as worker:
                while paused := self._take_tasks(worker):
                    self._sleep_through(worker, paused)
        except (NightcrewError, Interrupted) as stop:
            self._stop(stop)
        except OSError as error:
            self._stop(of_machine(error))
        except BaseException:
            self._claims.close()
            raise

    def _take_tasks(self, worker: Worker) -> Paused | None:
        """Until none is left, or a pause begins."""
        claims, claimed = self._claims, None
        try:
            while claimed := claimed or claims.next(worker):
                job = TaskRun(worker, claims, self._stacks, claimed, self._instructions)
                try:
                    job.do()
                finally:
                    self._summary.outcomes.append(job.outcome)
                self._news.set()
                claimed = job.following
        except Paused as paused:
            if claimed:
                claims.take_again(claimed.claim.ref)
            return paused
        return None

    def _sleep_through(self, worker: Worker, paused: Paused) -> None:
        seconds = (paused.until - datetime.now(UTC)).total_seconds() if paused.until else None
        if not self._waits or self._run.seconds_left <= max(seconds or 0, 2):
            raise paused
        if self._told != (told := str(paused).partition(" `nightcrew")[0]):
            self._told = told
            self._run.observer.warn(f"{told} Waiting.")
            self._news.set()
        worker.idle("wait for the pause to end", min(seconds or self._run.seconds_left, self._run.seconds_left - 1))

    def _stop(self, stop: Stop) -> None:
        """The other workers finish the tasks that they have."""
        self._claims.close()
        if not (self._summary.stop and self._summary.stop.exit_code) or isinstance(stop, Interrupted):
            self._summary.stop = stop
