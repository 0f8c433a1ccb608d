"""A worker's place: its two checkouts, its logs, and its way to start an agent."""

import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from nightcrew.agents.adapter import Request
from nightcrew.agents.supervisor import AgentRun, Supervisor, Timeouts
from nightcrew.errors import NeedsPerson
from nightcrew.flows.observer import Activity
from nightcrew.flows.run import Run
from nightcrew.judge.bench import Bench
from nightcrew.judge.gates import Gates
from nightcrew.judge.judge import Judge
from nightcrew.model.text import one_line
from nightcrew.system.checkout import ANSWERS, Checkout
from nightcrew.system.files import locked, remove


class Worker:
    def __init__(self, run: Run, number: int, folder: Path) -> None:
        project = run.project
        self.run, self.number = run, number
        self.activity = Activity(number)
        self.logs = run.logs
        self.heartbeat: Callable[[], None] = lambda: None
        self.clone = Checkout(project.repository, folder / "agent", project.copies)
        self.gates = Gates(
            {**project.environment.for_gates(run.adapter.keys), "NIGHTCREW_WORKER": str(number)},
            project.secrets,
            run.limits.gate_timeout,
            project.work_dir.parent / "serial-gates.lock",
            watcher=self,
        )
        self._folder = folder
        self.bench = self.new_bench("judge")
        self.judge = Judge(project.store, project.components, run.policy, run.baseline, self.bench)

    def new_bench(self, name: str) -> Bench:
        project = self.run.project
        checkout = Checkout(project.repository, self._folder / name, project.copies)
        return Bench(project.repository, checkout, project.components, self.gates)

    def begin(self, subject: str, title: str, logs: str) -> None:
        self.activity = Activity(self.number, subject, title)
        self.logs = self.run.logs / logs

    def step(self, name: str) -> None:
        self.activity.step = name
        self.run.observer.changed(self.activity)

    def check_in(self) -> None:
        self.run.check_in()
        self.heartbeat()

    def new_log(self, name: str) -> Path:
        """Numbered, so that a folder of logs lists in the order of events."""
        self.logs.mkdir(parents=True, exist_ok=True)
        return self.logs / f"{len(list(self.logs.iterdir())) + 1:02}-{name}"

    def ask(self, agent: AgentRun, prompt: str, variables: Mapping[str, str]) -> None:
        """Run the agent in the clone, filling in `agent`."""
        run, project = self.run, self.run.project
        prompt = project.secrets.mask(prompt)
        self.new_log("prompt.md").write_text(prompt, "utf-8")
        remove(self.clone.path / ANSWERS)
        (self.clone.path / ANSWERS).mkdir()
        env = project.environment.for_agent(run.adapter.variables) | {
            **variables,
            "NIGHTCREW_WORKER": str(self.number),
        }
        timeouts = Timeouts(run.limits.attempt_timeout, run.limits.idle_timeout, run.limits.gate_timeout)
        self.check_in()
        self.activity.agent = agent
        self.step("agent")
        try:
            with tempfile.TemporaryDirectory(prefix="nightcrew-", ignore_cleanup_errors=True) as scratch:
                request = Request(prompt, self.clone.path, Path(scratch))
                supervisor = Supervisor(run.adapter, project.secrets, self.check_in)
                supervisor.run(agent, request, env, timeouts, self.new_log("agent.log"))
        finally:
            self.activity.agent, self.activity.tokens = None, self.activity.tokens + agent.tokens
        if agent.fault:
            raise agent.fault
        if agent.timeout:
            run.observer.warn(f"The agent was stopped: {agent.timeout}.")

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
def hire(run: Run) -> Iterator[Worker]:
    """A worker in the first place that no other process uses. Places are reused, so caches stay warm."""
    run.project.work_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    for number in count(1):
        folder = run.project.work_dir / "workers" / str(number)
        with locked(folder / "lock", wait=False) as held:
            if held:
                yield Worker(run, number, folder)
                return
