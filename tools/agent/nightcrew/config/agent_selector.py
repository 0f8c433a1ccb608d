"""Which agent does what: the overrides of `[agent]`, its fallbacks, and its escalation."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from nightcrew.config.settings import Override, Settings, read_word
from nightcrew.model.task import Task


@dataclass(frozen=True)
class AgentSpec:
    cli: str
    model: str = "auto"
    command: tuple[str, ...] = ()
    args: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        """A quota's pause holds for all agents of one name."""
        cli = self.cli
        if cli == "command" and self.command:
            digest = hashlib.sha256(repr(self.command).encode()).hexdigest()[:4]
            cli = f"{PurePosixPath(self.command[0]).name}#{digest}"
        return cli if self.model == "auto" else f"{cli}:{self.model}"


FallbackChain = list[AgentSpec]
"""The first that is not paused does the work."""


class AgentSelector:
    def __init__(self, settings: Settings, forced_model: str = "") -> None:
        """`forced_model` is from a flag. It beats the main CLI's models, but for a fallback's or an escalation's."""
        self._settings, self._forced = settings, forced_model
        agent = settings.agent
        self.main = AgentSpec(agent.cli, agent.model, tuple(agent.command), tuple(agent.args))

    def for_planning(self, component: str) -> FallbackChain:
        planning, own = self._settings.agent.planning, self._of(component)
        choice = self._apply(self.main, planning or own)
        return self._lineup(self._with_flag(choice), planning, own)

    def for_task(self, component: str, task: Task | None, attempt: int) -> FallbackChain:
        usual = self._apply(self.main, own := self._of(component))
        choice = self._apply(usual, Override(**read_word(task.model))) if task and task.model else usual
        lineup = self._lineup(self._with_flag(choice), own)
        if attempt < self._settings.limits.max_retries:
            return lineup
        base, stronger = (usual, own.escalate) if own and own.escalate else (self.main, self._settings.agent.escalate)
        return list(dict.fromkeys([self._apply(base, stronger), *lineup])) if stronger else lineup

    def for_review(self) -> FallbackChain:
        """Empty unless it is configured."""
        review = self._settings.review
        return [] if review is None else self._lineup(self._apply(self.main, review), review)

    def all(self, components: list[str]) -> list[AgentSpec]:
        last = self._settings.limits.max_retries
        lineups = (each for name in components for each in (self.for_task(name, None, last), self.for_planning(name)))
        return list(dict.fromkeys([*(choice for lineup in lineups for choice in lineup), *self.for_review()]))

    def _of(self, component: str) -> Override | None:
        table = self._settings.components.get(component)
        return table.agent if table else None

    def _with_flag(self, choice: AgentSpec) -> AgentSpec:
        return replace(choice, model=self._forced) if self._forced and choice.cli == self.main.cli else choice

    def _lineup(self, choice: AgentSpec, *tables: Override | None) -> FallbackChain:
        """With the fallbacks of the first table that has any. A bare model is one of that table's CLI."""
        table = next((each for each in tables if each and each.fallback is not None), None)
        base, others = self._apply(self.main, table), (table or self._settings.agent).fallback or []
        return list(dict.fromkeys([choice, *(self._apply(base, other) for other in others)]))

    def _apply(self, base: AgentSpec, override: Override | None) -> AgentSpec:
        if override is None:
            return base
        # One CLI's model and command mean nothing to another.
        if override.cli and override.cli != base.cli:
            base = self.main if override.cli == self.main.cli else AgentSpec(override.cli)
        command, args = (None if each is None else tuple(each) for each in (override.command, override.args))
        return AgentSpec(
            base.cli,
            override.model or base.model,
            base.command if command is None else command,
            base.args if args is None else args,
        )
