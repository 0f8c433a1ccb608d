"""The agents that a run may start: their adapters, and what each gets of the environment."""

from functools import cached_property

from nightcrew.agents.adapter import Adapter
from nightcrew.agents.registry import adapter_for
from nightcrew.config.agent_selector import AgentSpec, FallbackChain
from nightcrew.errors import NeedsPerson
from nightcrew.flows.project import Project
from nightcrew.model import pause
from nightcrew.model.state import State


class Agents:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._adapters: dict[AgentSpec, Adapter] = {}
        self.configured = project.agent_selector.all(project.components.names)

    def __getitem__(self, choice: AgentSpec) -> Adapter:
        if choice not in self._adapters:
            project = self._project
            self._adapters[choice] = adapter_for(choice, project.root, project.environment.variables)
        return self._adapters[choice]

    @cached_property
    def keys(self) -> set[str]:
        """The variables that reach no gate, even through `pass_env`."""
        return {key for choice in self.configured for key in self[choice].keys}

    def environment(self, choice: AgentSpec) -> dict[str, str]:
        # A program of the user's own has only `pass_env` to name its key by.
        return self._project.environment.for_agent(self[choice].variables, () if choice.cli == "command" else self.keys)

    def check_installed(self, lineup: FallbackChain, purpose: str) -> None:
        for choice in lineup:
            try:
                self[choice].executable()
            except NeedsPerson as missing:
                if choice == self._project.agent_selector.main:
                    raise
                raise NeedsPerson(f"{choice.name} may be needed for {purpose}. {missing}") from None

    def pay(self, state: State, component: str, lineup: FallbackChain) -> AgentSpec:
        """Count an agent run, for the first of the lineup that may have it."""
        if refusal := self._project.refusal(state, lineup):
            raise refusal
        self._project.budget.count_agent_run(state, component)
        return next(choice for choice in lineup if not pause.by_quota(state, [choice.name]))
