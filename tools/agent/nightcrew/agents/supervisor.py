"""Running an agent CLI to its end, whatever it does."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

from nightcrew.agents.adapter import (
    Adapter,
    Complained,
    Event,
    Failed,
    Finished,
    Reconnecting,
    Request,
    Said,
    ToolEnded,
    ToolStarted,
    Used,
)
from nightcrew.agents.reset_time import reset_time
from nightcrew.errors import NeedsPerson, NightcrewError, QuotaSpent, TryLater
from nightcrew.model.agent_state import Spend
from nightcrew.model.secrets import Secrets
from nightcrew.model.text import one_line, plain, span
from nightcrew.system.files import last_change
from nightcrew.system.process.sandbox import Sandbox
from nightcrew.system.process.supervised import Output, Process

# A CLI may stay alive after its final event.
_LINGER_SECONDS = 2
_KEPT_CHARACTERS = 20_000
_RECONNECTING = "(reconnecting)"


@dataclass(frozen=True)
class Timeouts:
    total: float
    idle: float
    tool_call: float


@dataclass(eq=False)
class AgentRun:
    """What an agent has done so far."""

    started: float = field(default_factory=time.monotonic)
    name: str = ""
    action: str = ""
    last_words: str = ""
    complaints: str = ""
    tokens: int = 0
    cost: float = 0
    seconds: float = 0
    exit_code: int | None = None
    """None when nightcrew ended it."""
    timeout: str = ""
    """Which limit ended it, in words."""
    fault: NightcrewError | None = None
    """A failure that is not the task's."""
    ended: bool = False
    used_a_tool: bool = False
    counted: Spend = field(default_factory=Spend)
    """The part of its spend that the state has."""

    @property
    def was_silent(self) -> bool:
        return not (self.last_words or self.tokens or self.used_a_tool)

    @property
    def spend(self) -> Spend:
        return Spend(tokens=self.tokens, cost=self.cost)

    @property
    def uncounted(self) -> Spend:
        return self.spend - self.counted

    @property
    def figures(self) -> dict[str, float]:
        return {"seconds": round(self.seconds, 1), "tokens": self.tokens, "cost": round(self.cost, 6)}


class _Watch:
    """Follows one run's output, and says when it must end."""

    def __init__(self, run: AgentRun, adapter: Adapter, workspace: Path, timeouts: Timeouts) -> None:
        self._run, self._adapter, self._workspace, self._timeouts = run, adapter, workspace, timeouts
        self._last_sign = time.monotonic()
        self._open_calls: dict[str, float] = {}
        self._finished_at: float | None = None
        self._parts: dict[str, int] = {}
        self._hopeless = self.finished_well = False
        self.failure: NightcrewError | None = None

    def hear(self, output: Output) -> None:
        text = output.data.decode(errors="replace")
        if output.is_stderr:
            self._apply(Complained(text))
            self._last_sign = time.monotonic()
            return
        # Not splitlines(): a JSON string may hold U+2028 as it is.
        for line in filter(str.strip, text.split("\n")):
            events = self._adapter.events(line)
            for event in events:
                self._apply(event)
            if events != [Reconnecting()]:
                self._last_sign = time.monotonic()

    def _apply(self, event: Event) -> None:
        run = self._run
        if isinstance(event, Said | ToolStarted):
            self.failure = None
        match event:
            case Said(text) if text.strip():
                run.last_words = run.action = text[-_KEPT_CHARACTERS:]
            case ToolStarted(call, action):
                self._open_calls[call], run.action = time.monotonic(), action[:500] or run.action
                run.used_a_tool = True
            case ToolEnded(call):
                self._open_calls.pop(call, None)
            case Used(tokens, cost, whole=True):
                run.tokens, run.cost = tokens or run.tokens, cost or run.cost
            case Used(tokens, cost, part):
                run.tokens, run.cost = run.tokens + tokens - self._parts.get(part, 0), run.cost + cost
                self._parts |= {part: tokens} if part else {}
            case Failed(fault, said, final):
                self._note_failure(fault)
                self._apply(Complained(said))
                self._hopeless |= final
            case Complained(text) if text.strip():
                run.complaints = f"{run.complaints}{plain(text[-_KEPT_CHARACTERS:])}\n"[-_KEPT_CHARACTERS:]
            case Reconnecting():
                run.action = _RECONNECTING
            case Finished(ok):
                self.finished_well, self._finished_at = ok, time.monotonic()

    def _note_failure(self, fault: NightcrewError | None) -> None:
        """An earlier event may have named the quota's reset time, where the last says only 429."""
        if not (isinstance(self.failure, QuotaSpent) and self.failure.until and isinstance(fault, TryLater)):
            self.failure = fault

    def is_over(self, overdrawn: Callable[[], TryLater | None]) -> bool:
        now = time.monotonic()
        if self._hopeless:
            return True
        if self._finished_at is not None:
            return now - self._finished_at > _LINGER_SECONDS
        # A CLI that reports its usage only at the end would be cut off for nothing.
        self._run.fault = overdrawn() if self._run.tokens or self._run.cost else None
        self._run.timeout = self._timeout(now)
        return bool(self._run.timeout or self._run.fault)

    def _timeout(self, now: float) -> str:
        limits = self._timeouts
        if now - self._run.started > limits.total:
            return f"it ran out of time after {span(limits.total)}"
        if now - self._last_sign <= limits.idle:
            return ""
        if any(now - since <= limits.tool_call for since in self._open_calls.values()):
            return ""
        # Walking the files is slow, so it waits until nothing else speaks for the agent.
        self._last_sign = max(self._last_sign, time.monotonic() - max(0, time.time() - last_change(self._workspace)))
        if now - self._last_sign <= limits.idle:
            return ""
        if self._open_calls:
            return f"one tool call took over {span(limits.tool_call)}"
        return f"it was idle for {span(limits.idle)}"


@dataclass(frozen=True)
class Supervisor:
    adapter: Adapter
    secrets: Secrets
    check_in: Callable[[], None]
    """Called many times a second. What it raises ends the agent."""
    overdrawn: Callable[[], TryLater | None]
    sandbox: Sandbox | None

    def run(self, run: AgentRun, request: Request, env: Mapping[str, str], timeouts: Timeouts, log: Path) -> None:
        """Fills in `run` as it goes, so that the caller has it live, and after an interruption too."""
        with log.open("ab", buffering=0) as file:
            finished_well = self._once(run, request, env, timeouts, file)
            if not finished_well and self.adapter.adapt(run.complaints):
                run.complaints = ""
                finished_well = self._once(run, request, env, timeouts, file)
        if not finished_well and not run.fault:
            run.fault = self.adapter.fault(run.exit_code, run.complaints, worked=not run.was_silent)
        if isinstance(run.fault, QuotaSpent) and not run.fault.until:
            run.fault.until = reset_time(run.complaints, datetime.now().astimezone())
        if not run.fault and run.timeout and run.action == _RECONNECTING:
            run.fault = TryLater("The agent CLI lost its connection, and did not get it back. Try again later.")
        if not run.fault and run.exit_code in (126, 127) and not run.last_words:
            run.fault = NeedsPerson(f"The agent program could not start: {one_line(run.complaints, 400)}")

    def _once(self, run: AgentRun, request: Request, env: Mapping[str, str], timeouts: Timeouts, log: BinaryIO) -> bool:
        call = self.adapter.invocation(request)
        watch, ended = _Watch(run, self.adapter, request.workspace, timeouts), False
        stdin = call.stdin.encode(errors="replace")
        argv, env = call.argv, {**env, **call.env}
        if self.sandbox:
            argv = self.sandbox.wrap(argv, request.workspace, (request.workspace, request.scratch), env)
        with Process(argv, cwd=request.workspace, env=env, secrets=self.secrets, stdin=stdin) as process:
            for output in process.output():
                if output:
                    log.write(output.data)
                    watch.hear(output)
                run.seconds = time.monotonic() - run.started
                self.check_in()
                if not ended and (ended := watch.is_over(self.overdrawn)):
                    process.stop()
        run.exit_code = None if ended else process.exit_code
        run.fault = None if watch.finished_well else run.fault or watch.failure
        return watch.finished_well
