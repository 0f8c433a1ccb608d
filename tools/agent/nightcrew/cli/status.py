"""`nightcrew status`"""

import shutil
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn

import click

from nightcrew.cli import arguments, options, status_view
from nightcrew.cli.styles import Styled
from nightcrew.cli.terminal import Terminal
from nightcrew.config.workspace import read_registry
from nightcrew.errors import NeedsPerson, NightcrewError
from nightcrew.flows.project import Access, Project

# So that the frames do not fill the scrollback.
_OWN_SCREEN, _USUAL_SCREEN = "\x1b[?1049h", "\x1b[?1049l"


@click.command("status")
@arguments.component
@click.option("--all", "everywhere", is_flag=True, help="Every registered project.")
@click.option("--watch", is_flag=True, help="Fetch and show it again and again, until Ctrl-C.")
@click.option("--interval", type=click.FloatRange(0.1), default=5, metavar="SECONDS", help="For --watch.  [default: 5]")
@options.local
@options.json
@click.pass_obj
def command(
    terminal: Terminal, component: str | None, everywhere: bool, watch: bool, interval: float, local: bool
) -> None:
    """Show what needs you, what is running and what is left.

    Without --watch it reads the last fetched tip, and needs no network.

    \b
    Example:
      nightcrew status --watch
    """
    if everywhere and component:
        raise NeedsPerson("Give a component or --all, and not both.")
    access = Access(local=local, online=watch)

    def draw() -> None:
        if everywhere:
            _show_all(terminal, access)
        elif facts := _show(terminal, options.project(terminal, access), access, component):
            terminal.json(facts)

    if watch:
        with suppress(KeyboardInterrupt):
            _watch(terminal, draw, interval)
    else:
        draw()


def _show(terminal: Terminal, project: Project, access: Access, component: str | None) -> dict[str, Any] | None:
    """With --json it prints nothing, and returns the facts."""
    try:
        if access.online:
            project.store.latest_tip()
    except NightcrewError as error:
        terminal.warn(f"This is the state as last fetched. {error}")
    if terminal.wants_json:
        return status_view.as_json(project, project.sync.view(), component)
    status_view.show(terminal, project, project.sync.view(), component)
    return None


def _show_all(terminal: Terminal, access: Access) -> None:
    registry, found = read_registry(), list[dict[str, Any]]()
    for name, path in sorted(registry.projects.items()):
        if not terminal.wants_json:
            terminal.say("\n" * bool(found), Styled(name, "cyan"), Styled(f"  {path}", "dim"))
        try:
            environ = {**terminal.environ, "PROJECT_ROOT": str(registry.folder(name))}
            facts = _show(terminal, options.project(terminal, access, environ=environ), access, None)
        except NightcrewError as error:
            terminal.warn(f"{name}: {error}")
            facts = {"error": str(error)}
        found.append({"name": name, "path": path, **(facts or {})})
    if terminal.wants_json:
        terminal.json({"projects": found})
    elif not found:
        terminal.say("No projects. `nightcrew project create NAME` registers one.")


def _watch(terminal: Terminal, draw: Callable[[], None], interval: float) -> None:
    """A screen is redrawn. Elsewhere, the status is printed whenever it has changed."""
    if terminal.is_screen(sys.stdout) and not terminal.wants_json:
        _redraw(terminal, draw, interval)
    last = ""
    while True:
        with terminal.collecting() as lines:
            draw()
        if last != (last := "\n".join(lines)):
            click.echo(last)
        time.sleep(interval)


def _redraw(terminal: Terminal, draw: Callable[[], None], interval: float) -> NoReturn:
    click.echo(_OWN_SCREEN, nl=False)
    try:
        while True:
            with terminal.at_most(shutil.get_terminal_size().lines - 4, "`nightcrew status` has more"):
                draw()
                click.clear()
            terminal.say(Styled(f"\nAs of {time.strftime('%H:%M:%S')}. Ctrl-C leaves.", "dim"))
            time.sleep(interval)
    finally:
        click.echo(_USUAL_SCREEN, nl=False)
