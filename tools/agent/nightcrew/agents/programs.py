"""This module finds an agent's program."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from nightcrew.errors import NeedsPerson
from nightcrew.model import layout


def configured(command: Sequence[str], root: Path, environ: Mapping[str, str]) -> list[str]:
    """Return the config's `command` with its program as an absolute path, or raise `NeedsPerson`.

    A relative path means the user's checkout, `root`, and never the clone that an agent can write to.
    """
    name = command[0]
    program = root / Path(name).expanduser() if "/" in name else name
    found = shutil.which(program, path=environ.get("PATH"))
    if found is None:
        raise NeedsPerson(
            f"The agent program {name} was not found, or is not executable. "
            f"Install it, or correct `command` under [agent] in {layout.CONFIG}."
        )
    return [str(Path(found).absolute()), *command[1:]]


def installed(names: Sequence[str], folders: Sequence[str], environ: Mapping[str, str]) -> list[str]:
    """Return a command for the first of `names` that is installed, or an empty list if none is.

    The search covers PATH, and then `folders` under the home folder.
    """
    home = environ.get("HOME", "")
    search_path = ":".join([environ.get("PATH", ""), *(f"{home}/{folder}" for folder in folders)])
    for name in names:
        found = shutil.which(name, path=search_path)
        if found:
            return [str(Path(found).absolute())]
    return []
