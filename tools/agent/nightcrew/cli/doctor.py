"""`nightcrew doctor`"""

from textwrap import indent

import click

from nightcrew.cli import options
from nightcrew.cli.styles import Styled
from nightcrew.cli.terminal import Terminal
from nightcrew.errors import NeedsPerson
from nightcrew.flows.project import Access
from nightcrew.flows.report.progress import Activity
from nightcrew.flows.runtime.context import RunContext
from nightcrew.flows.setup.checks import Finding
from nightcrew.flows.setup.doctor import examine
from nightcrew.model.text import counted

_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red"}


class _Quiet:
    """The findings are the progress."""

    def __init__(self, terminal: Terminal) -> None:
        self._terminal = terminal

    def warn(self, message: str) -> None:
        self._terminal.warn(message)

    def changed(self, activity: Activity) -> None: ...

    def left(self, activity: Activity) -> None: ...

    def info(self, message: str, **fields: object) -> None: ...

    def quote(self, text: str) -> None: ...


@click.command("doctor")
@click.option("--no-gates", is_flag=True, help="Leave out the gates, which take as long as your tests.")
@options.local
@options.json
@click.pass_obj
def command(terminal: Terminal, /, no_gates: bool, local: bool) -> int:
    """Check the set-up, and say how to fix it.

    Checks git, the config, push rights, the task lists, the agent CLI and its key, the forge token, the
    workflows and the gates. It starts no agent and changes nothing. Exits 2 if a check fails.

    \b
    Example:
      nightcrew doctor --no-gates
    """

    def start() -> RunContext:
        return RunContext(options.project(terminal, Access(local=local, online=True)), _Quiet(terminal))

    found = []
    for name, finding in examine(terminal.environ, start, gates=not no_gates):
        found.append({"name": name, **finding._asdict()})
        if not terminal.wants_json:
            _show(terminal, name, finding)
    failures = sum(each["status"] == "failed" for each in found)
    exit_code = NeedsPerson.exit_code if failures else 0
    if terminal.wants_json:
        terminal.json({"checks": found, "exit_code": exit_code})
    else:
        terminal.say(Styled(f"{counted(failures, 'check')} failed." if failures else "Ready.", "bold"))
    return exit_code


def _show(terminal: Terminal, name: str, finding: Finding) -> None:
    text = finding.detail + (f"\nFix: {finding.fix}" if finding.fix else "")
    terminal.say(Styled(f"{finding.status:8}", _COLOURS[finding.status]), f"{name:12}", indent(text, " " * 20).lstrip())
