"""This module finds the tests of a file in any language that it knows."""

import re

from nightcrew.judge.doctests.files import doctests
from nightcrew.judge.old_tests.definitions import calls, functions, python
from nightcrew.judge.old_tests.definitions.definition import Definition, Outline
from nightcrew.judge.old_tests.definitions.words import Words
from nightcrew.judge.source import CodeFile

_WITH_CALLS = re.compile(r"\.([cm]?[jt]sx?|dart)$")


def code_file(path: str, content: bytes) -> CodeFile | None:
    """Return a file whose tests can be read, with plain line ends and without a byte order mark."""
    if not path.endswith((".py", ".go", ".rs")) and not _WITH_CALLS.search(path):
        return None
    return CodeFile.of(path, content.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").replace(b"\r", b"\n"))


def outline(path: str, content: bytes) -> Outline:
    """Return the tests that a file defines, its doctests among them."""
    try:
        found = _outline_of_code(code_file(path, content))
    except RecursionError:
        found = Outline(is_readable=False)
    module = functions.rust_module(path) if path.endswith(".rs") else ()
    for names, examples in doctests(path, content).items():
        found.definitions.append(Definition(path, (*module, *names), tuple(examples)))
    return found


def _outline_of_code(file: CodeFile | None) -> Outline:
    if file is None:
        return Outline(is_readable=False)
    if file.path.endswith(".py"):
        return python.outline(file.path, file.text)
    if file.path.endswith(".go"):
        return functions.go_outline(file.path, Words(file))
    if file.path.endswith(".rs"):
        return functions.rust_outline(file.path, Words(file))
    return calls.outline(file.path, Words(file))
