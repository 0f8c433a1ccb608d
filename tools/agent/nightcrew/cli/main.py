"""The `nightcrew` program: its commands, and the one place where errors become exit codes."""

import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

import click

from nightcrew import __version__
from nightcrew.cli.terminal import Terminal
from nightcrew.errors import Interrupted, NeedsPerson, NightcrewError, of_machine

# The summaries are repeated here, so that --help imports no command.
COMMANDS = {
    "clean": "Remove idle clones, old logs and spent branches.",
    "demo": "Show a whole run on a sample repository, with no key.",
    "doctor": "Check the set-up, and say how to fix it.",
    "init": "Set a repository up.",
    "pause": "Stop all runners from taking tasks.",
    "plan": "Turn the backlog into tasks.",
    "resume": "End a pause.",
    "run": "Turn tasks into checked commits.",
    "stats": "Show what the agents have cost, by task and by day.",
    "status": "Show what needs you, what is running and what is left.",
    "task": "List, show, create, review and retry tasks.",
    "test": "Run the gates, and deploy what is green.",
    "unlock": "Free stuck claims and locks.",
}
_BUG = 70


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"nightcrew.cli.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(COMMANDS.items())


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="nightcrew")
def nightcrew() -> None:
    """Turns a backlog into checked commits while nobody watches.

    \b
    Example:
      nightcrew plan web && nightcrew run web

    \b
    Exit codes:
      0  nothing that was taken failed
      1  a task or a gate failed
      2  a person must fix the usage, config, input or key
      3  try later: a quota, the budget, a pause or an outage
    """


def main(command: str | None = None, program: str = "nightcrew") -> NoReturn:
    """`command` is for the scripts, each of which stands for one."""
    if sys.getfilesystemencoding() != "utf-8":
        # Paths and commands are UTF-8 whatever the locale, and Python can be told so only as it starts.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    # Imports and large task lists make many objects and no garbage. By default the collector would walk them often.
    gc.set_threshold(100_000)
    root = nightcrew if command is None else import_module(f"nightcrew.cli.{command}").command
    terminal = Terminal(os.environ)
    exit_code = _exit_code(root, sys.argv[1:], program, terminal)
    terminal.write_job_summary()
    gc.freeze()
    sys.exit(exit_code)


def _exit_code(root: click.Command, arguments: Sequence[str], program: str, terminal: Terminal) -> int:
    try:
        return int(root.main(arguments, program, standalone_mode=False, obj=terminal) or 0)
    except click.exceptions.NoArgsIsHelpError as usage:
        terminal.say(usage.format_message())
        return 0
    except click.ClickException as usage:
        path = usage.ctx.command_path if isinstance(usage, click.UsageError) and usage.ctx else program
        return terminal.fail(f"{usage.format_message()} See `{path} --help`.", NeedsPerson.exit_code)
    except (NightcrewError, Interrupted) as stop:
        return terminal.fail(str(stop), stop.exit_code)
    except click.Abort:
        return terminal.fail("Interrupted.", 130)
    except OSError as error:
        return terminal.fail(str(of_machine(error)), NeedsPerson.exit_code)
    except Exception:
        import traceback

        # Python's own traceback would not be masked.
        return terminal.fail(f"This is a bug in nightcrew. Please report it:\n{traceback.format_exc()}", _BUG)
