"""`nightcrew completion`"""

import click
from click.shell_completion import get_completion_class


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
    completer = get_completion_class(shell)
    assert completer
    context.obj.say(completer(context.find_root().command, {}, "nightcrew", "_NIGHTCREW_COMPLETE").source())
