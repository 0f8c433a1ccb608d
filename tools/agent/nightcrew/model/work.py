"""This module holds an agent's work on a task."""

import hashlib
import json
from dataclasses import dataclass
from typing import Literal

from nightcrew.model.result import Result
from nightcrew.model.task import Task


@dataclass(frozen=True)
class Objection:
    """An objection sends work back whatever its gates would say, since part of it is missing or unclear."""

    problem: str
    advice: str
    met_by: Literal["being_told", "any_reply", "an_edit"] = "any_reply"
    """The next attempt must bring this much, or the objection still stands."""


@dataclass(frozen=True)
class Work:
    """This is all that agents have changed for one task so far, and what they said about it."""

    base: str
    commit: str
    """This is one commit on `base` with all of the work, or `base` itself before there is any."""
    result: Result
    wording: str = ""
    """This is `wording_of` the task that the agent was given. It is empty where that is not known."""
    objections: tuple[Objection, ...] = ()

    @classmethod
    def empty(cls, base: str) -> "Work":
        """Return work that has not begun."""
        return cls(base, base, Result())

    @property
    def is_empty(self) -> bool:
        """This is true while no file is changed."""
        return self.commit == self.base

    @property
    def is_blocked(self) -> bool:
        """This is true if the agent stopped to ask a question. Such work is half done, and must not land."""
        return bool(self.result.blocked.strip())

    @property
    def may_land(self) -> bool:
        """This is false if the work is known to be half done, whatever its gates would say."""
        return not self.is_blocked and not self.objections


def wording_of(task: Task, spec: str) -> str:
    """Return a digest of what a task asks for. Spacing and line endings do not count."""
    texts = [task.title, task.description, *task.acceptance_criteria, spec]
    return hashlib.sha256(json.dumps([text.split() for text in texts]).encode()).hexdigest()[:16]
