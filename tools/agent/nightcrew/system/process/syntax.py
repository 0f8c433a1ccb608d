"""Asking each language's own tool whether files parse."""

import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

_BATCH = 200
_COMPILE = """
import sys
for name in sys.argv[1:]:
    try:
        compile(open(name, "rb").read(), name, "exec", dont_inherit=True)
    except (SyntaxError, ValueError, OSError, RecursionError, MemoryError) as error:
        print("%s:%d: %s" % (name, getattr(error, "lineno", 0) or 1, getattr(error, "msg", error)))
"""
_PLACED = r"(?m)^(?P<file>/.+?\.(?:pyi?|go)):(?P<line>\d+):(?:\d+:)? (?P<message>.*)"
_DART = r"(?m)^line (?P<line>\d+), column \d+ of (?P<file>.+?\.dart): (?P<message>.*)"


class Problem(NamedTuple):
    file: Path
    line: int
    message: str


class ToolFailed(Exception):
    """It is missing, or stopped without naming a place."""


Environ = Mapping[str, str]


def _run(argv: Sequence[str], environ: Environ, stdin: bytes = b"") -> tuple[int, str]:
    if not (program := shutil.which(argv[0], path=environ.get("PATH", ""))):
        raise ToolFailed(f"`{argv[0]}` is not on PATH. Install it")
    command, pipe = [program, *argv[1:]], subprocess.PIPE
    done = subprocess.run(command, input=stdin, stdout=pipe, stderr=subprocess.STDOUT, env=environ, check=False)
    return done.returncode, done.stdout.decode(errors="replace")


def _in_batches(argv: Sequence[str], pattern: str, files: Sequence[Path], environ: Environ) -> Iterator[Problem]:
    for start in range(0, len(files), _BATCH):
        code, output = _run([*argv, *map(str, files[start : start + _BATCH])], environ)
        found = [
            Problem(Path(each["file"]).resolve(), int(each["line"]), each["message"])
            for each in re.finditer(pattern, output, re.I)
        ]
        if code and not found:
            raise ToolFailed(f"`{argv[0]}` failed: {output.strip()[-300:]}")
        yield from found


def _python(files: Sequence[Path], environ: Environ) -> Iterator[Problem]:
    # The project's Python may know newer syntax than nightcrew's.
    python = shutil.which("python3", path=environ.get("PATH", "")) or sys.executable
    return _in_batches([python, "-I", "-X", "utf8", "-W", "ignore", "-c", _COMPILE], _PLACED, files, environ)


def _go(files: Sequence[Path], environ: Environ) -> Iterator[Problem]:
    return _in_batches(["gofmt", "-l"], _PLACED, files, environ)


def _dart(files: Sequence[Path], environ: Environ) -> Iterator[Problem]:
    return _in_batches(["dart", "format", "--output=none"], _DART, files, environ)


def _javascript(files: Sequence[Path], environ: Environ) -> Iterator[Problem]:
    """A .js file may be a script or a module. Of two errors, the later one is from the right reading."""
    for file in files:
        problems = []
        for kind in {".mjs": ["module"], ".cjs": ["commonjs"]}.get(file.suffix, ["module", "commonjs"]):
            code, output = _run(["node", f"--input-type={kind}", "--check"], environ, file.read_bytes())
            if not code:
                break
            line, message = re.search(r"(?m)^\[stdin\]:(\d+)", output), re.search(r"(?m)^SyntaxError: (.*)", output)
            if not (line and message):
                raise ToolFailed(f"`node` failed: {output.strip()[-300:]}")
            problems.append(Problem(file, int(line[1]), message[1]))
        else:
            yield max(problems, key=lambda problem: problem.line)


class Language(NamedTuple):
    name: str
    suffixes: tuple[str, ...]
    check: Callable[[Sequence[Path], Environ], Iterator[Problem]]
    """Takes resolved paths."""


LANGUAGES = (
    Language("Python", (".py", ".pyi"), _python),
    Language("JavaScript", (".js", ".mjs", ".cjs"), _javascript),
    Language("Go", (".go",), _go),
    Language("Dart", (".dart",), _dart),
)
