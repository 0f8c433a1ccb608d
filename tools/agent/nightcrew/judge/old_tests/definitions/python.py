"""This module finds the tests in a Python file."""

import ast
from collections.abc import Iterator
from itertools import accumulate

from nightcrew.judge.doctests.python import parse
from nightcrew.judge.old_tests.definitions.definition import Definition, Outline, Table

_Function = ast.FunctionDef | ast.AsyncFunctionDef


class _TableCutter(ast.NodeTransformer):
    """This takes the outermost lists and tuples out of a tree, and collects them as tables."""

    def __init__(self) -> None:
        self.tables: list[Table] = []

    def visit(self, node: ast.AST) -> ast.AST:
        if not isinstance(node, ast.List | ast.Tuple):
            return self.generic_visit(node)
        self.tables.append(tuple(ast.unparse(_without_id(row)) for row in node.elts))
        return ast.Constant(...)


def outline(path: str, text: str) -> Outline:
    """Return the tests of a file. One that cannot be read has none."""
    found = Outline()
    module = parse(text.encode(errors="surrogateescape"))
    if module is None:
        return Outline(is_readable=False)
    line_starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    shared = _TableCutter()
    for suites, node in _members(module, ()):
        if isinstance(node, _Function) and node.name.startswith("test"):
            found.definitions.append(_definition(path, suites, node, line_starts))
        else:
            shared.visit(node)
    found.shared_tables = shared.tables
    return found


def _members(parent: ast.AST, suites: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], ast.AST]]:
    """Yield what a module holds, within its classes and its conditions too, each with the classes around it."""
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, ast.ClassDef):
            yield from _members(node, (*suites, node.name))
        elif isinstance(node, ast.If | ast.Try | ast.With | ast.ExceptHandler):
            yield from _members(node, suites)
        else:
            yield suites, node


def _definition(path: str, suites: tuple[str, ...], function: _Function, line_starts: list[int]) -> Definition:
    first_line = min(node.lineno for node in (function, *function.decorator_list))
    span = (line_starts[first_line - 1], line_starts[function.end_lineno or 0] - 1)
    cutter = _TableCutter()
    decorators = [ast.unparse(cutter.visit(_without_id(decorator))) for decorator in function.decorator_list]
    parameters = [parameter.arg for parameter in function.args.args if parameter.arg != "self"]
    body = function.body[1:] if ast.get_docstring(function) is not None else function.body
    return Definition(
        path,
        (*suites, function.name),
        statements=tuple(map(ast.unparse, body)),
        header=" ".join([*decorators, *sorted(parameters)]),
        tables=tuple(cutter.tables),
        span=span,
        stub=f"{' ' * function.col_offset}def {function.name}({'self' if suites else ''}): pass",
    )


def _without_id(node: ast.expr) -> ast.expr:
    """Drop the names that `parametrize` or `param` gives to rows, since they check nothing."""
    if isinstance(node, ast.Call) and ast.unparse(node.func).endswith(("param", "parametrize")):
        node.keywords = [keyword for keyword in node.keywords if keyword.arg not in ("id", "ids")]
    return node
