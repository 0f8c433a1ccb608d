"""A worker's place: its two checkouts, its logs, and its way to start an agent."""

import math
import random
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from nightcrew.agents.adapter import Request
from nightcrew.agents.supervisor import AgentRun, Supervisor, Timeouts
from nightcrew.config.agent_selector import AgentSpec
from nightcrew.config.forge import in_ci
from nightcrew.errors import NeedsPerson
from nightcrew.flows.report.progress import Activity
from nightcrew.flows.runtime import worker_dirs as places
from nightcrew.flows.runtime.context import RunContext
from nightcrew.judge.gates import Gates
from nightcrew.judge.judge import Judge
from nightcrew.judge.judge_checkout import JudgeCheckout
from nightcrew.model.text import one_line
from nightcrew.system.files import remove
from nightcrew.system.git.checkout import ANSWERS, Checkout
from nightcrew.system.process import wardens

_FIRST_POLL, _LONGEST_POLL = 0.5, 20.0


class Worker:
    def __init__(self, run: RunContext, number: int, place: Path) -> None:
        project = run.project
        self.run, self.number, self.place = run, number, place
        self.activity = Activity(number)
        self.logs = run.logs
        self.heartbeat: Callable[[], None] = lambda: None
        self.clone = places.agent_clone(project, place)
        self.gates = Gates(
            {**project.environment.for_gates(run.agents.keys), "NIGHTCREW_WORKER": str(number)},
            project.secrets,
            run.limits.gate_timeout,
            project.work_dir.parent / "serial-gates.lock",
            watcher=self,
            sandbox=project.sandbox,
        )
        wardens.start_ahead(self.gates.env)
        self._poll = _FIRST_POLL
        self.bench = self.new_bench("judge")
        self.judge = Judge(project.store, project.components, run.policy, run.baseline, self.bench)

    def new_bench(self, name: str) -> JudgeCheckout:
        project = self.run.project
        checkout = Checkout(project.repository, self.place / name, project.copies, project.objects)
        return JudgeCheckout(project.repository, checkout, project.components, self.gates)

    def begin(self, subject: str, title: str, logs: str) -> None:
        self.activity = Activity(self.number, subject, title)
        self.logs = self.run.logs / logs

    def step(self, name: str) -> None:
        self.activity.step = name
        self.run.observer.changed(self.activity)

    def check_in(self) -> None:
        self.run.check_in()
        self.heartbeat()

    def idle(self, step: str, longest: float = math.inf) -> None:
        """Wait until the state is worth another look: longer each time, unless this run sees the tip move."""
        if self.activity.step != step:
            self._poll = _FIRST_POLL
            self.step(step)
        store = self.run.project.store
        seen, until = store.seen, time.monotonic() + min(longest, self._poll * random.uniform(0.75, 1.25))
        self._poll = min(self._poll * 1.2, _LONGEST_POLL)
        while True:
            self.check_in()
            time.sleep(0.02)
            if store.seen != seen or time.monotonic() >= until:
                return

    def new_log(self, name: str) -> Path:
        """Numbered, so that a folder of logs lists in the order of events."""
        self.logs.mkdir(parents=True, exist_ok=True)
        return self.logs / f"{len(list(self.logs.iterdir())) + 1:02}-{name}"

    def ask(self, choice: AgentSpec, agent: AgentRun, prompt: str, variables: Mapping[str, str]) -> None:
        """Run the agent in the clone, filling in `agent`."""
        try:
            self._supervise(choice, agent, prompt, variables)
        finally:
            agent.ended = True
            self.activity.agent, self.activity.tokens = None, self.activity.tokens + agent.tokens
        if agent.fault:
            raise agent.fault
        if agent.timeout:
            self.run.observer.warn(f"The agent was stopped: {agent.timeout}.")

    def _supervise(self, choice: AgentSpec, agent: AgentRun, prompt: str, variables: Mapping[str, str]) -> None:
        run, project = self.run, self.run.project
        prompt = project.secrets.mask(prompt)
        self.new_log("prompt.md").write_text(prompt, "utf-8")
        remove(self.clone.path / ANSWERS)
        (self.clone.path / ANSWERS).mkdir()
        env = run.agents.environment(choice) | {
            **variables,
            "NIGHTCREW_WORKER": str(self.number),
            places.MARK: str(self.place),
        }
        timeouts = Timeouts(run.limits.attempt_timeout, run.limits.idle_timeout, run.limits.gate_timeout)
        self.check_in()
        self.activity.agent = agent
        self.step("review" if variables["NIGHTCREW_ROLE"] == "review" else "agent")
        with tempfile.TemporaryDirectory(prefix="nightcrew-", ignore_cleanup_errors=True) as scratch:
            isolated = bool(project.sandbox) or in_ci(project.environment.variables)
            request = Request(prompt, self.clone.lend(), Path(scratch), isolated, run.meter.cost_left)
            supervisor = Supervisor(
                run.agents[choice], project.secrets, self.check_in, run.meter.overdrawn, project.sandbox
            )
            supervisor.run(agent, request, env, timeouts, self.new_log("agent.log"))

    def excuse_silence(self, agent: AgentRun) -> None:
        """For an agent run with no change, no text and no tokens. The second one stops the run."""
        self.run.silent_agent_runs += 1
        how = agent.timeout or f"exit code {agent.exit_code}"
        said = f" It said: {one_line(agent.complaints[-400:], 400)}" if agent.complaints.strip() else ""
        if self.run.silent_agent_runs > 1:
            agent.fault = NeedsPerson(
                f"Twice the agent CLI did and answered nothing ({how}). An expired key looks like this: "
                f"check the key, and try the CLI by hand.{said}"
            )
            raise agent.fault
        self.run.observer.warn(f"The agent CLI did and answered nothing ({how}). Trying once more.{said}")


@contextmanager
def start_worker(run: RunContext) -> Iterator[Worker]:
    with places.free_place(run.project, run.observer.warn) as place, places.free_number(run.project) as number:
        worker = Worker(run, number, place)
        try:
            yield worker
        finally:
            run.observer.left(worker.activity)
