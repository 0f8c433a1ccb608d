"""This module knows the agents that a run may start: their adapters, and what each gets of the environment."""

import threading

from nightcrew.agents.adapter import Adapter
from nightcrew.agents.registry import adapter_for
from nightcrew.config.agent_selector import AgentSpec, FallbackChain
from nightcrew.errors import NeedsPerson
from nightcrew.flows.project import Project


class Agents:
    """This makes each agent's adapter once, since an adapter remembers how its CLI wants to be started."""

    def __init__(self, project: Project) -> None:
        self.configured = project.agent_selector.all(project.components.names)
        self._main = project.agent_selector.main
        self._root = project.root
        self._environment = project.environment
        self._lock = threading.Lock()
        self._adapters: dict[AgentSpec, Adapter] = {}

    def adapter(self, agent: AgentSpec) -> Adapter:
        """Return the adapter that drives an agent's CLI."""
        with self._lock:
            if agent not in self._adapters:
                self._adapters[agent] = adapter_for(agent, self._root, self._environment.variables)
            return self._adapters[agent]

    def keys(self) -> set[str]:
        """Return the variables that hold the agents' keys. They reach no gate, even through `pass_env`."""
        return {key for agent in self.configured for key in self.adapter(agent).keys}

    def environment(self, agent: AgentSpec) -> dict[str, str]:
        """Return the variables that an agent is started with."""
        # A program of the user's own has only `pass_env` to name its key by.
        withheld = set() if agent.cli == "command" else self.keys()
        return self._environment.for_agent(self.adapter(agent).variables, withheld)

    def check_installed(self, chain: FallbackChain, purpose: str) -> None:
        """Raise unless each of these agents can be started."""
        for agent in chain:
            try:
                self.adapter(agent).executable()
            except NeedsPerson as missing:
                if agent == self._main:
                    raise
                raise NeedsPerson(f"{agent.name} may be needed for {purpose}. {missing}") from None
