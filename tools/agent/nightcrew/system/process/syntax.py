"""This module asks each language's own tool whether files parse."""

import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

Environ = Mapping[str, str]

_FILES_IN_ONE_COMMAND = 200
_COMPILE = """
import sys
for name in sys.argv[1:]:
    try:
        compile(open(name, "rb").read(), name, "exec", dont_inherit=True)
    except (SyntaxError, ValueError, OSError, RecursionError, MemoryError) as error:
        print("%s:%d: %s" % (name, getattr(error, "lineno", 0) or 1, getattr(error, "msg", error)))
"""
_PYTHON_OR_GO_PROBLEM = r"(?m)^(?P<file>/.+?\.(?:pyi?|go)):(?P<line>\d+):(?:\d+:)? (?P<message>.*)"
_DART_PROBLEM = r"(?m)^line (?P<line>\d+), column \d+ of (?P<file>.+?\.dart): (?P<message>.*)"
_JAVASCRIPT_KINDS = {".mjs": ["module"], ".cjs": ["commonjs"]}


class Problem(NamedTuple):
    """This is a syntax error in a file."""

    file: Path
    line: int
    message: str


class ToolFailed(Exception):
    """A language's tool is missing, or stopped without naming a place."""


class Language(NamedTuple):
    """This is a language whose files can be checked."""

    name: str
    suffixes: tuple[str, ...]
    check: Callable[[Sequence[Path], Environ], Iterator[Problem]]
    """This finds the problems in files, which are given by their resolved paths."""


def _run(argv: Sequence[str], environ: Environ, stdin: bytes = b"") -> tuple[int, str]:
    """Run a tool, and return its exit code and all that it printed."""
    program = shutil.which(argv[0], path=environ.get("PATH", ""))
    if not program:
        raise ToolFailed(f"`{argv[0]}` is not on PATH. Install it")
    done = subprocess.run(
        [program, *argv[1:]], input=stdin, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=environ, check=False
    )
    return done.returncode, done.stdout.decode(errors="replace")


def _in_batches(argv: Sequence[str], pattern: str, files: Sequence[Path], environ: Environ) -> Iterator[Problem]:
    """Give a tool the files, some at a time, and read its problems from the lines that match the pattern."""
    for start in range(0, len(files), _FILES_IN_ONE_COMMAND):
        batch = files[start : start + _FILES_IN_ONE_COMMAND]
        code, output = _run([*argv, *map(str, batch)], environ)
        matches = list(re.finditer(pattern, output, re.I))
        if code and not matches:
            raise ToolFailed(f"`{argv[0]}` failed: {output.strip()[-300:]}")
        for match in matches:
            yield Problem(Path(match["file"]).resolve(), int(match["line"]), match["message"])


def _python(files: Sequence[Path], environ: Environ) -> Iterator[Problem]:
    # The project's Python may know newer syntax than nightcrew's.
    python = shutil.which("python3", path=environ.get("PATH", "")) or sys.executable
    argv = [python, "-I", "-X", "utf8", "-W", "ignore", "-c", _COMPILE]
    return _in_batches(argv, _PYTHON_OR_GO_PROBLEM, files, environ)


def _go(files: Sequence[Path], environ: Environ) -> Iterator[Problem]:
    return _in_batches(["gofmt", "-l"], _PYTHON_OR_GO_PROBLEM, files, environ)


def _dart(files: Sequence[Path], environ: Environ) -> Iterator[Problem]:
    return _in_batches(["dart", "format", "--output=none"], _DART_PROBLEM, files, environ)


def _javascript(files: Sequence[Path], environ: Environ) -> Iterator[Problem]:
    for file in files:
        problem = _javascript_problem(file, environ)
        if problem:
            yield problem


def _javascript_problem(file: Path, environ: Environ) -> Problem | None:
    """Read a file as a module and as a script, since a .js file may be either."""
    problems = []
    for kind in _JAVASCRIPT_KINDS.get(file.suffix, ["module", "commonjs"]):
        code, output = _run(["node", f"--input-type={kind}", "--check"], environ, file.read_bytes())
        if code == 0:
            return None
        line = re.search(r"(?m)^\[stdin\]:(\d+)", output)
        message = re.search(r"(?m)^SyntaxError: (.*)", output)
        if not (line and message):
            raise ToolFailed(f"`node` failed: {output.strip()[-300:]}")
        problems.append(Problem(file, int(line[1]), message[1]))
    # Of two errors, the later one is from the right reading.
    return max(problems, key=lambda problem: problem.line)


LANGUAGES = (
    Language("Python", (".py", ".pyi"), _python),
    Language("JavaScript", (".js", ".mjs", ".cjs"), _javascript),
    Language("Go", (".go",), _go),
    Language("Dart", (".dart",), _dart),
)
