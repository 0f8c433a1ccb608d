"""Starting nightcrew from a folder, where nothing has made sure of Python or the dependencies.

This file uses only the standard library, and syntax that old Pythons can read.
"""

import shlex
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path

OLDEST_PYTHON = (3, 11)
MODULES = (
    *("click", "dateutil", "httpx", "jinja2", "jsonschema", "markdown_it", "pathspec", "platformdirs", "portalocker"),
    *("prompt_toolkit", "psutil", "questionary", "pydantic", "rich", "structlog", "tenacity", "tomlkit", "yaml"),
)
_FOLDER = Path(__file__).resolve().parent.parent


def launch(command: "str | None" = None, program: str = "nightcrew") -> None:
    if sys.version_info < OLDEST_PYTHON:
        _refuse(f"nightcrew needs Python 3.11 or newer, and {sys.executable} is {sys.version.split()[0]}.")
    missing = [name for name in MODULES if find_spec(name) is None]
    if missing:
        _refuse(f"nightcrew's dependencies are missing ({', '.join(missing)}). {_how_to_install()}")
    from nightcrew.cli.main import main

    main(command, program)


def _how_to_install() -> str:
    python, environment = shlex.quote(sys.executable), shlex.quote(str(_FOLDER / ".venv"))
    install = f"-m pip install -r {shlex.quote(str(_FOLDER / 'requirements.txt'))}"
    managed = sys.prefix == sys.base_prefix and Path(sysconfig.get_path("stdlib"), "EXTERNALLY-MANAGED").exists()
    if not managed and find_spec("pip"):
        return f"Install them with:\n\n    {python} {install}\n"
    return (
        f"This Python takes no packages, so install them, and then use {environment}/bin/python:\n\n"
        f"    {python} -m venv {environment} && {environment}/bin/python {install}\n"
    )


def _refuse(message: str) -> None:
    print(f"error: {message}", file=sys.stderr)
    sys.exit(2)
