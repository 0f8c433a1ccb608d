"""Runs many `nightcrew` commands for the price of one start of Python, which takes longer than most of them.

Each line of stdin is a JSON object with a command's `words`, `folder` and `environment`. The command runs in a fork
of this process, through the installed command's own entry point. One line of stdout then says what it printed, and
its exit code.
"""

import atexit
import gc
import json
import os
import pkgutil
import signal
import sys
import tempfile
import traceback
from importlib import import_module
from importlib.metadata import entry_points

from pydantic import BaseModel

import nightcrew

TIMEOUT_SECONDS = 300


def import_every_module():
    for module in pkgutil.walk_packages(nightcrew.__path__, "nightcrew."):
        import_module(module.name)
    # nightcrew imports these only inside functions.
    for name in ("jinja2", "portalocker"):
        import_module(name)


def build_models(base):
    """Build now the validators that each command would build at their first use."""
    for model in base.__subclasses__():
        if model.__module__.startswith("nightcrew."):
            model.model_rebuild(raise_errors=False)
        build_models(model)


def become_command(main, words, folder, environment):
    signal.alarm(TIMEOUT_SECONDS)
    exit_code = 1
    try:
        os.chdir(folder)
        os.environ.clear()
        os.environ.update(environment)
        # The module has remembered this process's temporary folder.
        tempfile.tempdir = None
        sys.argv = ["nightcrew", *words]
        sys.exit(main())
    except SystemExit as end:
        exit_code = end.code or 0
    except BaseException:
        traceback.print_exc()
    sys.stdout.flush()
    sys.stderr.flush()
    # The fork must end as a program does, but never return to the server's loop.
    atexit._run_exitfuncs()
    os._exit(exit_code)


def run_in_fork(main, command):
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        child = os.fork()
        if child == 0:
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            os.dup2(stdout.fileno(), 1)
            os.dup2(stderr.fileno(), 2)
            become_command(main, **command)
        _, status = os.waitpid(child, 0)
        stdout.seek(0)
        stderr.seek(0)
        output = {"stdout": stdout.read().hex(), "stderr": stderr.read().hex()}
    return output | {"exit_code": os.waitstatus_to_exitcode(status)}


if __name__ == "__main__":
    os.environ["PYDANTIC_DISABLE_PLUGINS"] = "__all__"
    import_every_module()
    build_models(BaseModel)
    # Else each fork's collector would touch, and so copy, all of that.
    gc.freeze()
    [script] = entry_points(group="console_scripts", name="nightcrew")
    for line in sys.stdin:
        print(json.dumps(run_in_fork(script.load(), json.loads(line))), flush=True)
