"""Which agent does what: the overrides of `[agent]`, its fallbacks, and its escalation."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from nightcrew.config.settings import Override, Settings
from nightcrew.model.task import Task


@dataclass(frozen=True)
class Choice:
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


Lineup = list[Choice]
"""The first that is not paused does the work."""


class Roster:
    def __init__(self, settings: Settings, forced_model: str = "") -> None:
        """`forced_model` is from a flag. It beats the main CLI's models, but for a fallback's or an escalation's."""
        self._settings, self._forced = settings, forced_model
        agent = settings.agent
        self.main = Choice(agent.cli, agent.model, tuple(agent.command), tuple(agent.args))

    def for_planning(self, component: str) -> Lineup:
        return self._lineup(self._of(component), self._settings.agent.planning)

    def for_task(self, component: str, task: Task | None, attempt: int) -> Lineup:
        own = self._of(component)
        lineup = self._lineup(own, Override.model_validate(task.model) if task and task.model else None)
        stronger = (own and own.escalate) or self._settings.agent.escalate
        if stronger and attempt >= self._settings.limits.max_retries:
            return list(dict.fromkeys([self._apply(self._apply(self.main, own), stronger), *lineup]))
        return lineup

    def for_review(self) -> Lineup:
        """Empty unless it is configured."""
        review = self._settings.review
        return [] if review is None else self._lineup(review, None, forced=False)

    def all(self, components: list[str]) -> list[Choice]:
        last = self._settings.limits.max_retries
        lineups = (each for name in components for each in (self.for_task(name, None, last), self.for_planning(name)))
        return list(dict.fromkeys([*(choice for lineup in lineups for choice in lineup), *self.for_review()]))

    def _of(self, component: str) -> Override | None:
        table = self._settings.components.get(component)
        return table.agent if table else None

    def _lineup(self, first: Override | None, then: Override | None, *, forced: bool = True) -> Lineup:
        choice = self._apply(self._apply(self.main, first), then)
        if forced and self._forced and choice.cli == self.main.cli:
            choice = replace(choice, model=self._forced)
        given = (each.fallback for each in (then, first) if each and each.fallback is not None)
        others = next(given, self._settings.agent.fallback or [])
        return list(dict.fromkeys([choice, *(self._apply(self.main, other) for other in others)]))

    def _apply(self, base: Choice, override: Override | None) -> Choice:
        if override is None:
            return base
        # One CLI's model and command mean nothing to another.
        if override.cli and override.cli != base.cli:
            base = self.main if override.cli == self.main.cli else Choice(override.cli)
        command, args = (None if each is None else tuple(each) for each in (override.command, override.args))
        return Choice(
            base.cli,
            override.model or base.model,
            base.command if command is None else command,
            base.args if args is None else args,
        )
