"""Finding an agent's program."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from nightcrew.errors import NeedsPerson
from nightcrew.model import layout


def configured(command: Sequence[str], root: Path, environ: Mapping[str, str]) -> list[str]:
    """A relative path means the user's checkout, never the clone that an agent can write to."""
    name = command[0]
    found = shutil.which(root / Path(name).expanduser() if "/" in name else name, path=environ.get("PATH"))
    if found is None:
        raise NeedsPerson(
            f"The agent program {name} was not found, or is not executable. "
            f"Install it, or correct `command` under [agent] in {layout.CONFIG}."
        )
    return [str(Path(found).absolute()), *command[1:]]


def installed(names: Sequence[str], folders: Sequence[str], environ: Mapping[str, str]) -> list[str]:
    """The first of these on PATH, or in one of the `folders` under the home folder. Empty if there is none."""
    path = ":".join([environ.get("PATH", ""), *(f"{environ.get('HOME', '')}/{folder}" for folder in folders)])
    found = next(filter(None, (shutil.which(name, path=path) for name in names)), None)
    return [str(Path(found).absolute())] if found else []
