"""`nightcrew code`"""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import click

from nightcrew.cli import options
from nightcrew.cli.styles import Styled
from nightcrew.cli.terminal import Terminal
from nightcrew.errors import NeedsPerson
from nightcrew.model.text import counted
from nightcrew.system.process.syntax import LANGUAGES, Problem, ToolFailed

_NOT_YOURS = ("node_modules", "vendor", "venv", "__pycache__", "site-packages")


@dataclass
class _Checked:
    passed: list[Path] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)

    @property
    def exit_code(self) -> int:
        return 1 if self.problems else NeedsPerson.exit_code if self.unchecked else 0


@click.group("code")
def command() -> None:
    """Check the syntax of source files.

    \b
    Example:
      nightcrew code check src
    """


@command.command()
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@click.option("--verbose", "-v", is_flag=True, help="Name the files that pass too.")
@options.json
@click.pass_obj
def check(terminal: Terminal, path: Path, verbose: bool) -> int:
    """Check a file or a folder with each language's own tool.

    Python, JavaScript (node), Go (gofmt) and Dart. Exits 1 for an error in a file, and else 2 if a tool is
    missing. Hidden folders and installed packages are left out.

    \b
    Example:
      nightcrew code check src --verbose
    """
    checked = _check(terminal, path)
    if terminal.wants_json:
        errors = [{"file": _shown(file), "line": line, "message": text} for file, line, text in checked.problems]
        found = {"passed": list(map(_shown, checked.passed)), "errors": errors, "unchecked": checked.unchecked}
        terminal.json(found | {"exit_code": checked.exit_code})
        return checked.exit_code
    for file in checked.passed if verbose else ():
        terminal.say(Styled("ok  ", "green"), _shown(file))
    for file, line, message in checked.problems:
        terminal.say(Styled(f"{_shown(file)}:{line}: ", "red"), message)
    for reason in checked.unchecked:
        terminal.error(reason, "not checked")
    failed = len({problem.file for problem in checked.problems})
    if checked.passed or failed:
        terminal.say(f"{counted(len(checked.passed), 'file')} without errors, {failed:,} with.")
    return checked.exit_code


def _check(terminal: Terminal, path: Path) -> _Checked:
    files, checked = sorted(set(map(Path.resolve, _files(path)))), _Checked()
    for language in LANGUAGES:
        if not (own := [file for file in files if file.suffix.lower() in language.suffixes]):
            continue
        try:
            problems = list(language.check(own, terminal.environ))
        except ToolFailed as failure:
            checked.unchecked.append(f"{counted(len(own), f'{language.name} file')}: {failure}.")
            continue
        checked.problems += problems
        checked.passed += sorted(set(own) - {problem.file for problem in problems})
    if checked == _Checked():
        raise NeedsPerson(f"{path} has no {', '.join(each.name for each in LANGUAGES)} source. Name a path that has.")
    return checked


def _files(path: Path) -> Iterator[Path]:
    yield from [path] if path.is_file() else []
    for parent, folders, names in os.walk(path):
        folders[:] = [name for name in folders if not name.startswith(".") and name not in _NOT_YOURS]
        yield from filter(Path.is_file, (Path(parent, name) for name in names))


def _shown(file: Path) -> str:
    return str(file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file)
