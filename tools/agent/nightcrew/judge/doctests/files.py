"""This module treats alike the three kinds of file that hold doctests: Python, Rust, and documents."""

from nightcrew.judge.doctests import python, rust
from nightcrew.judge.doctests.text import examples_in_document, is_document

RUNNER_WORDS = (b"doctest", b"DocTest", b"DocFileSuite", b"sybil", b"include_str!")
"""A project that runs the examples in its docstrings or documents has one of these words in a command or a file."""


def may_hold_doctests(path: str) -> bool:
    """Return whether a file is of a kind that can hold doctests."""
    return path.endswith((".py", ".rs")) or is_document(path)


def doctests(path: str, content: bytes) -> dict[tuple[str, ...], list[str]]:
    """Return a file's examples, by the names of what they document. The file itself has no names."""
    if path.endswith(".py"):
        return python.doctests(content)
    if path.endswith(".rs"):
        return rust.doctests(content)
    examples = examples_in_document(content) if is_document(path) else []
    return {(): examples} if examples else {}


def doctest_lines(path: str, content: bytes) -> set[int]:
    """Return the numbers, from 1, of the lines of source that are documentation with examples."""
    if path.endswith(".py"):
        return python.doctest_lines(content)
    return rust.doctest_lines(content) if path.endswith(".rs") else set()


def graft_doctests(path: str, code: bytes | None, tests: bytes | None, *, adds_stand_ins: bool) -> bytes | None:
    """Return one version of a file with the doctests of another. None stands for a file that is absent.

    With `adds_stand_ins`, a doctest of something that `code` lacks is brought along too, and fails for the lack.
    """
    if is_document(path):
        return tests
    if tests is None:
        return code
    if path.endswith(".py") and (code is not None or adds_stand_ins):
        return python.graft_doctests(code or b"", tests, adds_stand_ins=adds_stand_ins)
    # A Rust file that no other file declares would not be compiled.
    return None if code is None else rust.graft_doctests(code, tests, adds_stand_ins=adds_stand_ins)
