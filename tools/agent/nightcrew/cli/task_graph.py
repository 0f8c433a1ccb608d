"""`nightcrew task graph` and `why`"""

import re
from collections import defaultdict
from collections.abc import Iterator

import click

from nightcrew.cli import arguments, board, options
from nightcrew.cli.styles import Part, Styled
from nightcrew.cli.terminal import Terminal
from nightcrew.flows.project import Access
from nightcrew.model.state import State
from nightcrew.model.task import TaskRef
from nightcrew.model.text import one_line

_DEEPEST = 12


@click.command()
@options.component
@click.option("--mermaid", is_flag=True, help="Print a Mermaid flowchart.")
@options.local
@options.json
@click.pass_obj
def graph(terminal: Terminal, component: str | None, mermaid: bool, local: bool) -> None:
    """Draw the dependencies: beneath each task, those that wait for it.

    \b
    Example:
      nightcrew task graph --component web --mermaid
    """
    project = options.project(terminal, Access(local=local))
    state, names = project.sync.view(), project.components.select(component)
    chosen = [ref for ref, _ in state.tasks() if not component or ref.component in names]
    edges = [(first, ref) for ref in chosen for first in state.prerequisites(ref)]
    nodes = list(dict.fromkeys([*chosen, *(first for first, _ in edges)]))
    if terminal.wants_json:
        listed = [{"id": str(ref), "title": state[ref].title, "status": state[ref].status} for ref in nodes]
        terminal.json({"tasks": listed, "edges": [{"from": str(first), "to": str(then)} for first, then in edges]})
    elif mermaid:
        terminal.say("\n".join(_mermaid(state, nodes, edges)))
    elif nodes:
        for line in _tree(state, nodes, edges):
            terminal.line(*line)
    else:
        terminal.say(board.NO_TASKS)


def _tree(state: State, nodes: list[TaskRef], edges: list[tuple[TaskRef, TaskRef]]) -> Iterator[list[Part]]:
    waiters, waiting, seen = defaultdict(list), {then for _, then in edges}, set()
    for first, then in edges:
        waiters[first].append(then)
    roots = [ref for ref in nodes if ref not in waiting]
    for root in roots:
        todo = [(root, "", "")]
        while todo:
            ref, lead, below = todo.pop()
            name: list[Part] = [Styled(lead, "dim"), Styled(str(ref), "bold"), "  "]
            if ref in seen or (len(below) > 3 * _DEEPEST and waiters[ref]):
                # A long chain starts again at the margin.
                roots += [] if ref in seen else [ref]
                yield [*name, Styled("(see above)" if ref in seen else "(goes on below)", "dim")]
                continue
            seen.add(ref)
            yield [*name, board.status_of(state[ref]), "  ", state[ref].title]
            for place, then in enumerate(reversed(waiters[ref])):
                todo.append((then, below + ("├─ " if place else "└─ "), below + ("│  " if place else "   ")))


def _mermaid(state: State, nodes: list[TaskRef], edges: list[tuple[TaskRef, TaskRef]]) -> Iterator[str]:
    names = {ref: f"t{number}" for number, ref in enumerate(nodes, 1)}
    yield "graph TD"
    for ref, name in names.items():
        label = f"{ref}: {one_line(state[ref].title, 80)} ({state[ref].status})"
        escaped = re.sub(r'["#<>&`\[\]{}%;\\$]', lambda match: f"#{ord(match[0])};", label)
        yield f'  {name}["{escaped}"]'
    yield from (f"  {names[first]} --> {names[then]}" for first, then in edges)


@click.command()
@arguments.task
@options.local
@options.json
@click.pass_obj
def why(terminal: Terminal, name: str, local: bool) -> None:
    """Say what keeps a task from running.

    \b
    Example:
      nightcrew task why web-3
    """
    from nightcrew.flows.steer.why import explain  # The flows are slow to import.

    project = options.project(terminal, Access(local=local))
    state = project.sync.view()
    task = state[ref := state.find(name)]
    reasons, ahead = explain(project, state, ref)
    if terminal.wants_json:
        terminal.json(board.as_json(ref, task) | {"ready": not reasons, "reasons": reasons, "ahead": ahead})
    elif reasons:
        terminal.say(Styled(str(ref), "bold"), " will not run now:", *(f"\n  {reason}" for reason in reasons))
        if task.next_step(ref):
            terminal.say(f"Next: {task.next_step(ref)}")
    else:
        place = f"after {ahead:,} more urgent" if ahead else "first"
        terminal.say(Styled(str(ref), "bold"), f" is ready. Nothing keeps it: `nightcrew run` takes it {place}.")
