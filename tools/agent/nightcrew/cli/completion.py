"""This module defines `nightcrew completion`."""

import click
from click.shell_completion import get_completion_class

from nightcrew.cli.terminal import Terminal


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print the script for shell completion.

    It covers commands, components and ids.

    \b
    Example:
      eval "$(nightcrew completion bash)"    # in ~/.bashrc
    """
    terminal: Terminal = context.obj
    completer_class = get_completion_class(shell)
    assert completer_class, "click knows each of the choices"
    completer = completer_class(context.find_root().command, {}, "nightcrew", "_NIGHTCREW_COMPLETE")
    terminal.say(completer.source())
