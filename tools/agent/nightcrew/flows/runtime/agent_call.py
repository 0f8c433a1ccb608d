"""Asking again when it was not the task's fault: a fallback for a spent quota, and a short wait for a busy service."""

import time
from collections.abc import Callable
from typing import TypeVar

from nightcrew.config.agent_selector import AgentSpec, FallbackChain
from nightcrew.errors import Busy, Paused, QuotaSpent
from nightcrew.flows.runtime.worker import Worker
from nightcrew.model.text import span

T = TypeVar("T")

# Most CLIs retry for minutes by themselves. After that, no more is added.
_BUSY_SECONDS = 60


def call_with_fallback(
    worker: Worker,
    lineup: FallbackChain,
    choice: AgentSpec,
    ask: Callable[[AgentSpec], T],
    pay: Callable[[FallbackChain], AgentSpec],
) -> T:
    """`choice` has been paid for."""
    run, started = worker.run, time.monotonic()
    waits = [run.limits.busy_wait / 4, run.limits.busy_wait * 3 / 4]
    while True:
        try:
            return ask(choice)
        except QuotaSpent as spent:
            if not (lineup := [other for other in lineup if other.name != choice.name]):
                raise
            try:
                exhausted, choice = choice, pay(lineup)
            except Paused:
                raise spent from None
            run.observer.warn(f"The quota of {exhausted.name} is spent. Carrying on with {choice.name}.")
        except Busy as busy:
            if not waits or time.monotonic() - started > _BUSY_SECONDS + run.limits.busy_wait:
                raise
            run.observer.warn(f"Waiting {span(waits[0])}: {busy}")
            until = time.monotonic() + waits.pop(0)
            while (left := until - time.monotonic()) > 0:
                worker.idle("wait for the agent's service", left)
            choice = pay(lineup)
