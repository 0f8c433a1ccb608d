"""Reading the planner's answer."""

from typing import Any

from jsonschema import Draft202012Validator
from pydantic import ValidationError

from nightcrew.model import reading
from nightcrew.model.plan import InvalidPlan, Plan, PlannedTask
from nightcrew.model.task import read_issue, read_priority
from nightcrew.model.text import one_line
from nightcrew.store.schemas import schema
from nightcrew.system.git.checkout import ANSWERS

_NAME = f"{ANSWERS}/plan.json"


def read_plan(data: bytes | None) -> Plan:
    if data is None:
        raise InvalidPlan([f"{_NAME} was not written. Write the plan to that file, not into your reply."])
    try:
        value = reading.json_of(_NAME, data)
    except reading.BadFile as error:
        raise InvalidPlan([str(error)]) from None
    tasks = value.get("tasks") if isinstance(value, dict) else None
    errors = [error for each in enumerate(tasks if isinstance(tasks, list) else []) for error in _tidy(*each)]
    errors += [
        f"{reading.place(list(error.absolute_path)) or _NAME}: {one_line(error.message)}"
        for error in Draft202012Validator(schema("plan")).iter_errors(value)
    ]
    if errors:
        raise InvalidPlan(errors)
    try:
        return Plan.model_validate(value)
    except ValidationError as error:
        raise InvalidPlan([str(reading.invalid(_NAME, error))]) from None


def _tidy(position: int, task: Any) -> list[str]:
    """Forgive what has one meaning, so that it costs no agent run. Refuse a key that would be lost unnoticed."""
    if not isinstance(task, dict):
        return []
    for key in [key for key, value in task.items() if value is None]:
        del task[key]
    if "priority" in task:
        task["priority"] = read_priority(task["priority"])
    if "issue" in task and str(number := read_issue(task["issue"])).isdecimal():
        task["issue"] = int(str(number))
    if type(task.get("id")) is int:
        task["id"] = str(task["id"])
    if isinstance(task.get("dependencies"), list):
        task["dependencies"] = [str(each) if type(each) is int else each for each in task["dependencies"]]
    known = PlannedTask.model_fields
    meant = {key: reading.meant(key, known) for key in task.keys() - known.keys()}
    return [f"tasks[{position}]: the key {key} is called {name}." for key, name in sorted(meant.items()) if name]
