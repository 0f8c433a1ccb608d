"""The two prompts: the user's standing instructions, then a brief that nightcrew writes for each agent run."""

from pathlib import Path

from nightcrew import templates
from nightcrew.flows.project import Project
from nightcrew.model import layout, reading
from nightcrew.model.task import Goal, Task, TaskRef
from nightcrew.model.text import fenced, head, one_line, plain, tail
from nightcrew.model.work import Work

PLANNING, DEVELOPMENT = "planning_prompt.md", "development_prompt.md"
_LONGEST_INSTRUCTIONS = 100_000
FILTERS: templates.Filters = {"head": head, "tail": tail, "fenced": fenced, "one_line": one_line}


def instructions(root: Path, name: str) -> str:
    path = f"{layout.PROMPTS}/{name}"
    text = reading.text_of(path, (root / path).read_bytes()) if (root / path).is_file() else ""
    if len(text.encode()) > _LONGEST_INSTRUCTIONS:
        raise reading.BadFile(path, f"it is over {_LONGEST_INSTRUCTIONS:,} bytes, and is sent each time. Shorten it.")
    return text.strip() or templates.read(name).strip()


def load_ahead() -> None:
    templates.load("development_brief.md.j2", FILTERS)


def for_development(project: Project, instructions: str, ref: TaskRef, task: Task, work: Work) -> str:
    store, components = project.store, project.components
    tip, home = store.known_tip, components[ref.component]
    spec, notes = (
        store.read(tip, path).decode("utf-8-sig", errors="replace").strip()
        for path in (layout.spec(*ref), layout.progress(ref.component))
    )
    checked = components.with_dependants([home.name])
    brief = templates.render(
        "development_brief.md.j2",
        FILTERS,
        ref=ref,
        task=task,
        home=home,
        spec=spec,
        goal=_goal_of(project, ref) if task.goal else None,
        notes=notes,
        checked=checked,
        editable=[c for c in components if c != home and (c.shared or (home.shared and c in checked))],
        has_work=not work.is_empty,
        limits=project.settings.limits,
    )
    return plain(f"{instructions}\n\n{brief}")


def for_review(project: Project, ref: TaskRef, task: Task, criteria: list[str], work: Work, errors: str) -> str:
    """Without the coding agent's own account, which proves nothing."""
    store, repository = project.store, project.repository
    diff = repository.diff(
        work.base, work.commit, [change.path for change in repository.changes(work.base, work.commit)]
    )
    spec = store.read(store.last_known_tip(), layout.spec(*ref)).decode("utf-8-sig", errors="replace").strip()
    values = {"ref": ref, "task": task, "criteria": criteria, "spec": spec, "diff": diff, "errors": errors}
    return plain(templates.render("review_brief.md.j2", FILTERS, **values))


def _goal_of(project: Project, ref: TaskRef) -> Goal | None:
    state = project.store.state(project.store.last_known_tip())
    return state.goal(goal) if ref in state and (goal := state.goal_of(ref)) else None
