"""This module defines `nightcrew code`."""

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

_INSTALLED_PACKAGES = ("node_modules", "vendor", "venv", "__pycache__", "site-packages")


@dataclass
class _Checked:
    """This is what the check of a path found."""

    passed: list[Path] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    """This has a sentence for each language whose tool did not work."""

    @property
    def exit_code(self) -> int:
        """An error in a file counts for more than a missing tool."""
        if self.problems:
            return 1
        return NeedsPerson.exit_code if self.unchecked else 0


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
        terminal.json(_as_json(checked))
    else:
        _show(terminal, checked, verbose=verbose)
    return checked.exit_code


def _as_json(checked: _Checked) -> dict[str, object]:
    errors = [{"file": _short_path(file), "line": line, "message": text} for file, line, text in checked.problems]
    return {
        "passed": list(map(_short_path, checked.passed)),
        "errors": errors,
        "unchecked": checked.unchecked,
        "exit_code": checked.exit_code,
    }


def _show(terminal: Terminal, checked: _Checked, *, verbose: bool) -> None:
    if verbose:
        for file in checked.passed:
            terminal.say(Styled("ok  ", "green"), _short_path(file))
    for file, line, message in checked.problems:
        terminal.say(Styled(f"{_short_path(file)}:{line}: ", "red"), message)
    for reason in checked.unchecked:
        terminal.error(reason, "not checked")
    failed = {problem.file for problem in checked.problems}
    if checked.passed or failed:
        terminal.say(f"{counted(len(checked.passed), 'file')} without errors, {len(failed):,} with.")


def _check(terminal: Terminal, path: Path) -> _Checked:
    """Give each language's files to its tool."""
    all_files = sorted({file.resolve() for file in _files(path)})
    checked = _Checked()
    for language in LANGUAGES:
        files = [file for file in all_files if file.suffix.lower() in language.suffixes]
        if not files:
            continue
        try:
            problems = list(language.check(files, terminal.environ))
        except ToolFailed as failure:
            count = counted(len(files), f"{language.name} file")
            checked.unchecked.append(f"{count}: {failure}.")
            continue
        checked.problems += problems
        checked.passed += sorted(set(files) - {problem.file for problem in problems})
    if not (checked.passed or checked.problems or checked.unchecked):
        languages = ", ".join(language.name for language in LANGUAGES)
        raise NeedsPerson(f"{path} has no {languages} source. Name a path that has.")
    return checked


def _files(path: Path) -> Iterator[Path]:
    """Yield the file, or the folder's files outside hidden folders and installed packages."""
    if path.is_file():
        yield path
    for parent, folders, names in os.walk(path):
        folders[:] = [name for name in folders if not name.startswith(".") and name not in _INSTALLED_PACKAGES]
        for name in names:
            file = Path(parent, name)
            if file.is_file():
                yield file


def _short_path(file: Path) -> str:
    return str(file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file)
