"""This module finds the tests in JavaScript, TypeScript and Dart, where a test is a call such as `test(name, body)`."""

import re
from typing import NamedTuple

from nightcrew.judge.old_tests.definitions.definition import Definition, Outline, Table
from nightcrew.judge.old_tests.definitions.words import Words

ANY_NAME = "${}"
"""This stands for a name that is worked out when the test runs."""
_TESTS = ("test", "it", "specify", "xit", "xtest", "fit", "testWidgets")
_SUITES = ("describe", "suite", "context", "group", "xdescribe", "fdescribe")
_QUOTED = re.compile(r"""r?(['"`])(.*)\1""", re.S)
_DEEPEST = 50


class _Call(NamedTuple):
    """This is a call that defines a test or a suite, such as `test.each(rows)(name, body)`."""

    start: int
    bracket: int
    """This bracket holds the arguments."""
    arguments: list[range]


def outline(path: str, words: Words) -> Outline:
    """Return the tests of a file."""
    found = Outline()
    _add_tests(found, path, words, words.whole, ())
    return found


def _add_tests(found: Outline, path: str, words: Words, piece: range, suites: tuple[str, ...]) -> None:
    """Add the tests and the tables of a piece. A test that holds others counts as their suite."""
    index = piece.start
    end_of_table = 0
    while index < piece.stop:
        call = _call_at(words, index) if len(suites) < _DEEPEST else None
        if call is None:
            if index >= end_of_table and _opens_table(words, index):
                found.shared_tables.append(words.table(index))
                end_of_table = words.after(index)
            index += 1
            continue
        names = (*suites, _name(words, call.arguments[0]))
        inner = Outline()
        _add_tests(inner, path, words, words.inside(call.bracket), names)
        if inner.definitions or words[index] in _SUITES:
            found.definitions += inner.definitions
            found.shared_tables += _modifiers(words, call)[1] + inner.shared_tables
        else:
            found.definitions.append(_definition(path, names, words, call))
        index = words.after(call.bracket)


def _call_at(words: Words, start: int) -> _Call | None:
    if words[start] not in _TESTS and words[start] not in _SUITES:
        return None
    index = start + 1
    while True:
        if words[index] == ".":
            index += 2
        elif words[index] == "(" and words[words.after(index)] == "(":
            index = words.after(index)
        elif words[index].startswith("`"):
            # This is a table that is written as a template.
            index = _after_template(words, index)
        else:
            break
    arguments = words.items(index) if words[index] == "(" else []
    if len(arguments) < 2 or words[start - 1] in ("function", "void"):
        return None
    has_function = any(words[word] in ("=>", "{") for argument in arguments[1:] for word in words.outermost(argument))
    has_name = words.words[arguments[0].start].is_string
    return _Call(start, index, arguments) if has_function or has_name else None


def _after_template(words: Words, index: int) -> int:
    while words[index] and not words[index].endswith("`"):
        index += 1
    return index + 1


def _opens_table(words: Words, index: int) -> bool:
    """Return whether a word opens a list, and not an index."""
    return words[index] == "[" and words[index - 1] in ("=", "(", "of", "in", ",", ";", "{", "}", ">", "const", "")


def _name(words: Words, argument: range) -> str:
    quoted = _QUOTED.fullmatch(words.as_written(argument))
    if not quoted or "+" in (words[index] for index in argument):
        return ANY_NAME
    return " ".join(re.sub(r"\\(\W)", r"\1", quoted[2]).split())


def _modifiers(words: Words, call: _Call) -> tuple[str, list[Table]]:
    """Return what stands between `test` and its arguments, and apart from that its table."""
    piece = range(call.start + 1, call.bracket)
    table = next((index for index in piece if _opens_table(words, index)), None)
    if table is None:
        return words.text(piece), []
    return words.text(range(piece.start, table)), [words.table(table)]


def _definition(path: str, names: tuple[str, ...], words: Words, call: _Call) -> Definition:
    modifiers, tables = _modifiers(words, call)
    rest = range(call.arguments[1].start, call.arguments[-1].stop)
    body = next((index for index in words.outermost(rest) if _opens_body(words, index)), None)
    if body is None:
        options = []
        statements = [rest]
    else:
        around = (*range(rest.start, body), *range(words.after(body), rest.stop))
        options = [words[index] for index in around if words[index] not in ("function", "async", "=>", "(", ")")]
        statements = words.statements(words.inside(body))
    callee = words[call.start]
    return Definition(
        path,
        names,
        statements=tuple(map(words.text, statements)),
        header=" ".join([callee if callee.startswith("x") else "test", modifiers, *options]),
        tables=tuple(tables),
        span=words.span(range(call.start, words.after(call.bracket))),
        stub=f"{callee}({words.as_written(call.arguments[0])}, {_empty_function(path, callee)})",
    )


def _opens_body(words: Words, index: int) -> bool:
    return words[index] == "{" and words[index - 1] in (")", "=>", "async")


def _empty_function(path: str, callee: str) -> str:
    if not path.endswith(".dart"):
        return "async () => {}"
    return "(_) async {}" if callee == "testWidgets" else "() {}"
