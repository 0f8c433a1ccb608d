"""`nightcrew` with no arguments, on a terminal. Each entry runs the command that it stands for."""

import shutil
from collections.abc import Callable, Sequence

import click

from nightcrew.cli import options, status_view
from nightcrew.cli.picker import pick
from nightcrew.cli.terminal import Terminal
from nightcrew.config.workspace import read_registry
from nightcrew.errors import NightcrewError
from nightcrew.flows.project import Access
from nightcrew.model import goals
from nightcrew.model.moves import BY_HAND
from nightcrew.model.schedule import takeable
from nightcrew.model.state import State
from nightcrew.model.task import CLOSED, Status, Task, TaskRef

Words = tuple[str, ...]

# The options whose values are asked for.
_QUESTIONS = {"--reason": "What must the agent do differently?", "--answer": "What should the agent know?"}
_MENU_LINES = 11


class Dashboard:
    def __init__(self, terminal: Terminal, invoke: Callable[[Sequence[str]], int]) -> None:
        self._terminal, self._invoke = terminal, invoke

    def open(self) -> None:
        entry = None
        while True:
            click.clear()
            project = options.project(self._terminal, Access())
            state = project.sync.view()
            with self._terminal.at_most(shutil.get_terminal_size().lines - _MENU_LINES, "`nightcrew status` has more"):
                status_view.show(self._terminal, project, state, None)
            held = [ref for ref, task in state.tasks() if task.needs_person]
            menu = {"review": f"Review what needs you ({len(held):,})"} if held else {}
            menu |= {"goals": "Goals", "tasks": "Tasks", "run": "Start a run", "projects": "Projects"}
            self._terminal.say()
            entry = pick(
                self._terminal, project.root.name, menu | {"fetch": "Fetch and refresh", "quit": "Quit"}, entry
            )
            match entry:
                case "review":
                    self._tasks(lambda state: [ref for ref, task in state.tasks() if task.needs_person])
                case "tasks":
                    self._tasks(_open_first)
                case "goals":
                    self._goals()
                case "run":
                    self._offer(("run", "--dry-run"), {("run",): "Start it"})
                case "projects":
                    self._projects()
                case "fetch":
                    self._fetch()
                case _:
                    return

    def _state(self) -> State:
        return options.project(self._terminal, Access()).sync.view()

    def _tasks(self, which: Callable[[State], list[TaskRef]]) -> None:
        ref = None
        while True:
            click.clear()
            state = self._state()
            width = max((len(ref.id) for ref in which(state)), default=0)
            rows: dict[TaskRef | None, str] = {
                ref: f"{ref.id:<{width}}  {state[ref].status:<12}  {state[ref].title}" for ref in which(state)
            }
            if not (ref := pick(self._terminal, "Tasks", {None: "Back", **rows}, ref or next(iter(rows), None))):
                return
            self._offer(("task", "review" if state[ref].needs_person else "show", str(ref)), _actions(ref, state[ref]))

    def _goals(self) -> None:
        click.clear()
        state = self._state()
        rows: dict[TaskRef | str, str] = {
            ref: f"{'*' if goal.current else ' '} {ref.id}  {goal.status:<9}  {goal.name}"
            for ref, goal in state.goals()
        }
        ref = pick(self._terminal, "Goals", {**rows, "new": "  A new goal"})
        if not isinstance(ref, TaskRef):
            return self._do(("goal", "create")) if ref else None
        name, active = str(ref), state.goal(ref).status == "active"
        actions: dict[Words, str] = {("tasks",): "Its tasks", ("goal", "switch", name): "Make it current"}
        actions |= {("run", "--goal", name): "Run it", ("goal", "pause", name): "Pause it"} if active else {}
        actions |= {} if active else {("goal", "resume", name): "Resume it"}
        chosen = self._choose(("goal", "show", name), actions)
        if chosen == ("tasks",):
            return self._tasks(lambda state: goals.tasks_by_goal(state).get(ref, []))
        return self._do(chosen) if chosen else None

    def _projects(self) -> None:
        click.clear()
        registry = read_registry()
        if not registry.projects:
            self._do(("project", "list"))
        elif name := pick(self._terminal, "Projects", {n: f"{n}  {path}" for n, path in registry.projects.items()}):
            options.use_project(self._terminal, name)

    def _fetch(self) -> None:
        try:
            options.project(self._terminal, Access(online=True)).store.latest_tip()
        except NightcrewError as error:
            self._terminal.error(str(error))
            self._linger()

    def _offer(self, view: Words, actions: dict[Words, str]) -> None:
        if chosen := self._choose(view, actions):
            self._do(chosen)

    def _choose(self, view: Words, actions: dict[Words, str]) -> Words | None:
        """Back comes first, so that a second Enter decides nothing."""
        click.clear()
        self._invoke(view)
        self._terminal.say()
        return pick(self._terminal, "Next", {(): "Back", **actions})

    def _do(self, words: Words) -> None:
        question = _QUESTIONS.get(words[-1])
        try:
            answer = [click.prompt(question, "", show_default=False, prompt_suffix=" ")] if question else []
        except click.Abort:
            return
        self._invoke([*words, *answer])
        self._linger()

    def _linger(self) -> None:
        self._terminal.say()
        pick(self._terminal, "Done", {"": "Go on"})


def _open_first(state: State) -> list[TaskRef]:
    return sorted(dict(state.tasks()), key=lambda ref: state[ref].status in CLOSED)


def _actions(ref: TaskRef, task: Task) -> dict[Words, str]:
    name, actions = str(ref), dict[Words, str]()
    if task.status == Status.NEEDS_REVIEW and not task.awaits_merge:
        actions |= {("task", "approve", name): "Approve it", ("task", "reject", name, "--reason"): "Reject it"}
    elif task.needs_person and not task.awaits_merge:
        actions[("task", "retry", name, "--answer")] = "Retry it"
    if takeable(task):
        actions |= {("run", "--task", name): "Run it", ("task", "why", name): "Ask what keeps it"}
    return actions | {
        ("task", "status", name, "--set", each): f"Set it to {each}" for each in BY_HAND.get(task.status, ())
    }
