"""This module finds the doctests in a Python module, and grafts one version's doctests onto another version's code."""

import ast
import warnings
from collections.abc import Iterator
from typing import NamedTuple

from nightcrew.judge.doctests.text import python_examples

_Owner = ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef
_Names = tuple[str, ...]
"""These names lead from a module to a function or a class in it."""

# A doctest needs a function to hang on. This code adds one where the module has none of that name, and it fails just
# as a missing name would.
_STAND_IN = """
def _add_stand_in(names, docstring, is_class):
    import sys

    def stand_in(*args, **kwargs):
        raise NameError(f"name {names[-1]!r} is not defined")

    owner = sys.modules.get(__name__)
    for name in names[:-1]:
        if not hasattr(owner, name) and owner is not None:
            setattr(owner, name, type(name, (), {"__init__": stand_in}))
        owner = getattr(owner, name, None)
    if owner is not None and not hasattr(owner, names[-1]):
        added = type(names[-1], (), {"__init__": stand_in}) if is_class else stand_in
        added.__doc__ = docstring
        setattr(owner, names[-1], added)

"""


class _Edit(NamedTuple):
    start: int
    end: int
    text: bytes


def parse(content: bytes) -> ast.Module | None:
    """Return the syntax tree of a module, or None if this Python cannot read it."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(content)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def doctests(content: bytes) -> dict[_Names, list[str]]:
    """Return the examples of the module, and of each function and class that has some."""
    if b">>>" not in content:
        return {}
    examples = {names: _examples(owner) for names, owner in _owners(content).items()}
    return {names: found for names, found in examples.items() if found}


def doctest_lines(content: bytes) -> set[int]:
    """Return the numbers, from 1, of the lines of each docstring that holds examples."""
    lines: set[int] = set()
    if b">>>" in content:
        for owner in _owners(content).values():
            if _examples(owner):
                docstring = owner.body[0]
                lines.update(range(docstring.lineno, (docstring.end_lineno or 0) + 1))
    return lines


def graft_doctests(code: bytes, tests: bytes, *, adds_stand_ins: bool) -> bytes:
    """Return `code` with the docstrings of `tests` wherever the examples differ.

    With `adds_stand_ins`, the doctests of functions and classes that `code` lacks are brought along too.
    """
    module = parse(code)
    if module is None or parse(tests) is None:
        return code
    # The places that `ast` gives do not count a byte order mark.
    text = code.removeprefix(b"\xef\xbb\xbf")
    line_starts = _line_starts(text)
    present = dict(_owners_in(module, ()))
    edits = []
    stand_ins = []
    for names, wanted in _owners(tests).items():
        docstring = ast.get_docstring(wanted, clean=False) or ""
        if names in present and _examples(present[names]) != _examples(wanted):
            edits.append(_docstring_edit(present[names], docstring, line_starts))
        elif names not in present and adds_stand_ins and _examples(wanted):
            stand_ins.append(f"_add_stand_in({names!a}, {docstring!a}, {isinstance(wanted, ast.ClassDef)})\n")
    if stand_ins:
        place = _end_of_definitions(module, line_starts)
        edits.append(_Edit(place, place, f"\n{_STAND_IN}{''.join(stand_ins)}del _add_stand_in\n".encode()))
    return _edited(text, edits) if edits else code


def _owners(content: bytes) -> dict[_Names, _Owner]:
    module = parse(content)
    return dict(_owners_in(module, ())) if module else {}


def _owners_in(node: ast.AST, names: _Names) -> Iterator[tuple[_Names, _Owner]]:
    """Yield all that doctest looks at: a module, its functions, its classes and their members."""
    if isinstance(node, ast.Module):
        yield names, node
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.ClassDef):
            yield (*names, child.name), child
            yield from _owners_in(child, (*names, child.name))
        elif isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef):
            if not _is_accessor(child):
                yield (*names, child.name), child
        elif isinstance(child, ast.stmt | ast.excepthandler):
            yield from _owners_in(child, names)


def _is_accessor(function: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    """Return whether a function is a property's setter or deleter, which has the getter's name and not its doctest."""
    return any(getattr(decorator, "attr", "") in ("setter", "deleter") for decorator in function.decorator_list)


def _examples(owner: _Owner) -> list[str]:
    return python_examples(ast.get_docstring(owner, clean=False) or "")


def _line_starts(text: bytes) -> list[int]:
    """Return the place of each line in the text, and that of its end."""
    starts = [0]
    for line in text.splitlines(keepends=True):
        starts.append(starts[-1] + len(line))
    return starts


def _docstring_edit(owner: _Owner, docstring: str, line_starts: list[int]) -> _Edit:
    """Return the edit that gives a module, a class or a function this docstring."""
    literal = ascii(docstring).encode()
    has_docstring = ast.get_docstring(owner) is not None
    if isinstance(owner, ast.Module) and not has_docstring:
        return _Edit(0, 0, literal + b"\n")
    first = owner.body[0]
    start = line_starts[first.lineno - 1] + first.col_offset
    if has_docstring:
        return _Edit(start, line_starts[(first.end_lineno or 0) - 1] + (first.end_col_offset or 0), literal)
    if not hasattr(first, "body") and not isinstance(first, ast.Match):
        return _Edit(start, start, literal + b"; ")
    # A block cannot follow a semicolon, and may start with decorators.
    line = min(node.lineno for node in (first, *getattr(first, "decorator_list", ())))
    start = line_starts[line - 1]
    return _Edit(start, start, b" " * first.col_offset + literal + b"\n")


def _end_of_definitions(module: ast.Module, line_starts: list[int]) -> int:
    """Return the end of a module, or the place of its `if __name__ == "__main__"`, which may run the doctests."""
    for statement in module.body:
        if isinstance(statement, ast.If) and "__main__" in ast.unparse(statement.test):
            return line_starts[statement.lineno - 1]
    return line_starts[-1]


def _edited(text: bytes, edits: list[_Edit]) -> bytes:
    pieces = []
    place = 0
    for edit in sorted(edits, key=lambda edit: edit.start):
        pieces += [text[place : edit.start], edit.text]
        place = edit.end
    return b"".join([*pieces, text[place:]])
