"""Run many `nightcrew` commands for the price of one start of Python.

Each line of stdin is a JSON object with a command's `words`, `folder` and `environment`. The command runs in a fork
of this process, through the installed command's own entry point. One line of stdout then says what it printed, and
its exit code.
"""

import gc
import json
import os
import sys
import tempfile
import traceback
from importlib.metadata import entry_points

import click
from pydantic import BaseModel

from nightcrew.cli.main import nightcrew


def import_every_command():
    context = click.Context(nightcrew)
    for name in nightcrew.list_commands(context):
        nightcrew.get_command(context, name)


def build_models(base):
    """Build now the validators that each command would build at their first use."""
    for model in base.__subclasses__():
        if model.__module__.startswith("nightcrew."):
            model.model_rebuild(raise_errors=False)
        build_models(model)


def become_command(main, words, folder, environment):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = ["nightcrew", *words]
    exit_code = 1
    try:
        sys.exit(main())
    except SystemExit as end:
        exit_code = end.code or 0
    except BaseException:
        traceback.print_exc()
    sys.stdout.flush()
    sys.stderr.flush()
    # Taking the modules apart would last longer than most commands.
    os._exit(exit_code)


def run_in_fork(main, command):
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        child = os.fork()
        if child == 0:
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            os.dup2(stdout.fileno(), 1)
            os.dup2(stderr.fileno(), 2)
            become_command(main, **command)
        _, status = os.waitpid(child, 0)
        stdout.seek(0)
        stderr.seek(0)
        return {"stdout": stdout.read(), "stderr": stderr.read(), "exit_code": os.waitstatus_to_exitcode(status)}


if __name__ == "__main__":
    import_every_command()
    build_models(BaseModel)
    # Else each fork's collector would touch, and so copy, all of that.
    gc.freeze()
    [script] = entry_points(group="console_scripts", name="nightcrew")
    for line in sys.stdin:
        print(json.dumps(run_in_fork(script.load(), json.loads(line))), flush=True)
