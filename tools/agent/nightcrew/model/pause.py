"""What keeps runs from starting agents: a person's stop switch, or a spent quota."""

from collections.abc import Collection, Iterable
from datetime import datetime, timedelta

from nightcrew.errors import Paused
from nightcrew.model.agent_state import Pause, Quota
from nightcrew.model.state import State
from nightcrew.model.text import listed, moment

_LONGEST_GUESS = timedelta(hours=12)


def by_person(state: State, component: str) -> Paused | None:
    if not (pause := state.of(component).agent_state.pause):
        return None
    why = f": {pause.reason.rstrip('.')}" if pause.reason else ""
    return Paused(f"{component} was paused by {pause.by}{why}.", advice="`nightcrew resume` lets work go on.")


def by_quota(state: State, agents: Collection[str]) -> Paused | None:
    """If the quota of each of these agents is spent."""
    ends = paused_agents(state)
    if not agents or not all(name in ends for name in agents):
        return None
    until = min(ends[name] for name in agents)
    return Paused(
        f"The quota of {listed(agents)} is spent, so its runs are paused until {moment(until)}.",
        until,
        advice="`nightcrew resume` ends the pause, and `nightcrew run --wait` sleeps through it.",
    )


def paused_agents(state: State) -> dict[str, datetime]:
    quotas = (each for component in state.components.values() for each in component.agent_state.quotas.items())
    return {name: quota.until for name, quota in quotas if quota.until and quota.until > state.now}


def pause(state: State, components: Iterable[str], reason: str) -> None:
    for name in components:
        agent_state = state.of(name).agent_state
        if not agent_state.pause or reason not in ("", agent_state.pause.reason):
            agent_state.pause = Pause(by=state.operator, since=state.now, reason=reason)
            agent_state.settle()
            state.record(name, "pause", details={"reason": reason} if reason else {})


def resume(state: State, components: Iterable[str]) -> list[str]:
    """Returns those that had been paused. A quota's pause holds for all, so it ends for all."""
    quota = paused_agents(state)
    resumed = [name for name in components if quota or by_person(state, name)]
    end_stop(state)
    for each in state.components.values():
        each.agent_state.quotas = {}
    for name in resumed:
        state.of(name).agent_state.pause = None
        state.of(name).agent_state.settle()
        state.record(name, "resume")
    return resumed


def quota_spent(state: State, component: str, agent: str, reset: datetime | None, first: timedelta) -> None:
    """Without a `reset` from the CLI, each pause in a row is twice as long as the last."""
    # Workers that meet the same dry spell count as one.
    ongoing = agent in paused_agents(state)
    if ongoing and not reset:
        return
    times = forget_quota(state, agent) + (not ongoing)
    guess = min(first * 2 ** min(times - 1, 16), max(first, _LONGEST_GUESS))
    state.of(component).agent_state.quotas[agent] = Quota(until=reset or state.now + guess, times=times)


def forget_quota(state: State, agent: str) -> int:
    """Returns how often in a row it had been spent."""
    found = [each.agent_state.quotas.pop(agent, None) for each in state.components.values()]
    return max((quota.times for quota in found if quota), default=0)


def end_stop(state: State) -> None:
    """For when some agent may start again."""
    for each in state.components.values():
        if stopped := each.agent_state.stopped:
            stopped.until = None
            each.agent_state.settle()
