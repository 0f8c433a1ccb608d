"""JSON Schemas, generated from the model."""

import ast
import inspect
from itertools import pairwise
from typing import Any

from pydantic.json_schema import GenerateJsonSchema
from pydantic_core.core_schema import ModelSchema

from nightcrew.model.agent_state import AgentState
from nightcrew.model.document import Document
from nightcrew.model.event import Event
from nightcrew.model.global_lock import GlobalLock
from nightcrew.model.plan import Plan
from nightcrew.model.result import Result
from nightcrew.model.review import Review
from nightcrew.model.task import TaskList

DOCUMENTS: dict[str, type[Document]] = {
    "task_list": TaskList,
    "agent_state": AgentState,
    "global_lock": GlobalLock,
    "event": Event,
    "plan": Plan,
    "review": Review,
    "result": Result,
}


class _Described(GenerateJsonSchema):
    """Takes each key's description from its docstring. Pydantic's own option would slow every start."""

    def model_schema(self, schema: ModelSchema) -> dict[str, Any]:
        generated = super().model_schema(schema)
        for model in (each for each in reversed(schema["cls"].__mro__) if issubclass(each, Document)):
            for statements in pairwise(ast.parse(inspect.getsource(model)).body[0].body):  # type: ignore[attr-defined]
                match statements:
                    case ast.AnnAssign(ast.Name(key)), ast.Expr(ast.Constant(str(text))):
                        generated["properties"][key]["description"] = inspect.cleandoc(text)
        return generated


def schema(name: str) -> dict[str, Any]:
    generated = _without_titles(DOCUMENTS[name].model_json_schema(schema_generator=_Described))
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **generated}


def _without_titles(value: Any) -> Any:
    """Pydantic repeats each key as a title, which only lengthens the planner's prompt."""
    if not isinstance(value, dict):
        return value
    return {k: _without_titles(v) for k, v in value.items() if not (k == "title" and isinstance(v, str))}
