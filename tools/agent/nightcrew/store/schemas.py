"""JSON Schemas, generated from the model."""

from typing import Any

from nightcrew.model.agent_state import AgentState
from nightcrew.model.document import Document
from nightcrew.model.event import Event
from nightcrew.model.global_lock import GlobalLock
from nightcrew.model.opinion import Opinion
from nightcrew.model.plan import Plan
from nightcrew.model.result import Result
from nightcrew.model.task import TaskList

DOCUMENTS: dict[str, type[Document]] = {
    "task_list": TaskList,
    "agent_state": AgentState,
    "global_lock": GlobalLock,
    "event": Event,
    "plan": Plan,
    "review": Opinion,
    "result": Result,
}


def schema(name: str) -> dict[str, Any]:
    generated = _without_titles(DOCUMENTS[name].model_json_schema())
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **generated}


def _without_titles(value: Any) -> Any:
    """Pydantic repeats each key as a title, which only lengthens the planner's prompt."""
    if not isinstance(value, dict):
        return value
    return {k: _without_titles(v) for k, v in value.items() if not (k == "title" and isinstance(v, str))}
