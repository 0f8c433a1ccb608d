"""A pause keeps runs from starting agents. A person can ask for one, and a spent quota causes one."""

from collections.abc import Collection, Iterable
from datetime import datetime, timedelta

from nightcrew.errors import Paused
from nightcrew.model.agent_state import Pause, Quota
from nightcrew.model.lease import CLOCK_SLACK, LONGEST_USUAL_TERM
from nightcrew.model.state import State
from nightcrew.model.text import listed, moment

_LONGEST_GUESS = timedelta(hours=12)
# More doublings could overflow a timedelta.
_MOST_DOUBLINGS = 16


def by_person(state: State, component: str) -> Paused | None:
    """Return the error that says who paused the component, if a person has."""
    pause = state.of(component).agent_state.pause
    if not pause:
        return None
    why = f": {pause.reason.rstrip('.')}" if pause.reason else ""
    return Paused(f"{component} was paused by {pause.by}{why}.", advice="`nightcrew resume` lets work go on.")


def by_quota(state: State, agents: Collection[str]) -> Paused | None:
    """Return the error that says how long to wait, if the quota of every one of these agents is spent."""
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
    """Return the agents whose quota is spent, each with the time at which it may start again."""
    ends = {}
    for component in state.components.values():
        for agent, quota in component.agent_state.quotas.items():
            if quota.until and quota.until > state.now and not _is_misdated(quota, state.now):
                ends[agent] = quota.until
    return ends


def misdated_quotas(state: State) -> list[str]:
    """Return the agents whose pause does not count, because a wrong clock dated it."""
    agents = []
    for component in state.components.values():
        quotas = component.agent_state.quotas
        agents += [agent for agent, quota in quotas.items() if _is_misdated(quota, state.now)]
    return agents


def _is_misdated(quota: Quota, now: datetime) -> bool:
    if quota.since:
        return quota.since > now + CLOCK_SLACK
    # Release 0.1.0 recorded no start. If so long a pause is true, one agent run finds that out and records it anew.
    return quota.until is not None and quota.until > now + CLOCK_SLACK + LONGEST_USUAL_TERM


def pause(state: State, components: Iterable[str], reason: str) -> None:
    """Pause these components for a person. One that is already paused only takes a new reason."""
    for name in components:
        agent_state = state.of(name).agent_state
        if not agent_state.pause or reason not in ("", agent_state.pause.reason):
            agent_state.pause = Pause(by=state.operator, since=state.now, reason=reason)
            agent_state.settle()
            state.record(name, "pause", details={"reason": reason} if reason else {})


def resume(state: State, components: Iterable[str]) -> list[str]:
    """End the pauses of these components, and return those that had been paused.

    A quota's pause holds for all components, so it ends for all.
    """
    any_quota_spent = bool(paused_agents(state))
    resumed = [name for name in components if any_quota_spent or by_person(state, name)]
    end_stop(state)
    for component in state.components.values():
        component.agent_state.quotas = {}
    for name in resumed:
        state.of(name).agent_state.pause = None
        state.of(name).agent_state.settle()
        state.record(name, "resume")
    return resumed


def quota_spent(state: State, component: str, agent: str, reset: datetime | None, first: timedelta) -> None:
    """Pause an agent until `reset`, the time that its CLI gave.

    Without one, the pause lasts for `first`, and each further pause in a row is twice as long as the last.
    """
    # Several workers that meet the same spent quota count as one pause.
    ongoing = agent in paused_agents(state)
    if ongoing and not reset:
        return
    times = forget_quota(state, agent)
    if not ongoing:
        times += 1
    doublings = min(times - 1, _MOST_DOUBLINGS)
    guess = min(first * 2**doublings, max(first, _LONGEST_GUESS))
    state.of(component).agent_state.quotas[agent] = Quota(
        until=reset or state.now + guess, times=times, since=state.now
    )


def forget_quota(state: State, agent: str) -> int:
    """Remove the record of an agent's spent quota, and return how often in a row it had been spent."""
    found = [component.agent_state.quotas.pop(agent, None) for component in state.components.values()]
    return max((quota.times for quota in found if quota), default=0)


def end_stop(state: State) -> None:
    """End the pause that held while no agent could start. The reason for the stop stays on record."""
    for component in state.components.values():
        agent_state = component.agent_state
        if agent_state.stopped:
            agent_state.stopped.until = None
            agent_state.settle()
