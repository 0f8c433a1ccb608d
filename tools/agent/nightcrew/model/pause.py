"""What keeps runs from starting agents: a person's stop switch, or a spent quota."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from nightcrew.errors import Paused
from nightcrew.model.agent_state import Pause, Stopped
from nightcrew.model.state import State
from nightcrew.model.text import moment

_LONGEST_GUESS = timedelta(hours=12)


def by_person(state: State, component: str) -> Paused | None:
    if not (pause := state.of(component).agent_state.pause):
        return None
    why = f": {pause.reason.rstrip('.')}" if pause.reason else ""
    return Paused(f"{component} was paused by {pause.by}{why}. `nightcrew resume` lets work go on.")


def by_quota(state: State) -> Paused | None:
    stopped = state.stopped()
    if not (stopped and stopped.until and stopped.until > state.now):
        return None
    return Paused(
        f"The agent's quota is spent, so all runs are paused until {moment(stopped.until)}. "
        "`nightcrew resume` ends the pause, and `nightcrew run --wait` sleeps through it.",
        stopped.until,
    )


def pause(state: State, components: Iterable[str], reason: str) -> None:
    for name in components:
        agent_state = state.of(name).agent_state
        if not agent_state.pause or reason not in ("", agent_state.pause.reason):
            agent_state.pause = Pause(by=state.operator, since=state.now, reason=reason)
            agent_state.settle()
            state.record(name, "pause", details={"reason": reason} if reason else {})


def resume(state: State, components: Iterable[str]) -> list[str]:
    """Returns those that had been paused. A quota's pause holds for all, so it ends for all."""
    quota = by_quota(state)
    resumed = [name for name in components if quota or by_person(state, name)]
    end_quota_pause(state)
    for name in resumed:
        state.of(name).agent_state.pause = None
        state.of(name).agent_state.settle()
        state.record(name, "resume")
    return resumed


def quota_spent(state: State, component: str, message: str, reset: datetime | None, first: timedelta) -> None:
    """Without a `reset` from the CLI, each pause in a row is twice as long as the last."""
    last = state.stopped()
    # Workers that meet the same dry spell count as one.
    if last and by_quota(state) and not reset:
        return
    times = (last.times if last else 0) + (not by_quota(state))
    guess = min(first * 2 ** min(times - 1, 16), max(first, _LONGEST_GUESS))
    state.set_stopped(component, Stopped(cause="quota", message=message, until=reset or state.now + guess, times=times))


def end_quota_pause(state: State) -> None:
    for each in state.components.values():
        if stopped := each.agent_state.stopped:
            stopped.until = None
            each.agent_state.settle()
