"""This module finds the tests in Go and Rust, where a test is a function with a certain name or attribute."""

import re

from nightcrew.judge.old_tests.definitions.definition import Definition, Outline, Table
from nightcrew.judge.old_tests.definitions.words import Words

_GO_TEST = re.compile(r"(?!TestMain$)(Test|Example|Fuzz)\w*")
_GO_OUTPUT = re.compile(r"//\s*(?:unordered )?output:.*", re.I | re.S)
_RUST_TEST = re.compile(r"#\[\s*(?:\w+::)*(?:test|rstest|test_case)\b")
_RUST_ROOTS = ("lib", "main", "mod")


def go_outline(path: str, words: Words) -> Outline:
    """Return the tests of a Go file. A subtest is a part of its test."""
    found = Outline()
    for statement in words.statements(words.whole):
        start = statement.start
        body = words.after(start + 2)
        if words[start] != "func" or not _GO_TEST.fullmatch(words[start + 1]) or words[body] != "{":
            found.shared_tables += _cut_go_tables(words, statement)[1]
            continue
        pieces = [_cut_go_tables(words, inner) for inner in words.statements(words.inside(body))]
        # An example's expectation is a comment.
        output = _GO_OUTPUT.search(words.as_written(statement))
        definition = Definition(
            path,
            (words[start + 1],),
            statements=tuple(text for text, _ in pieces),
            header=" ".join(output[0].split()) if output else "",
            tables=tuple(table for _, tables in pieces for table in tables),
            span=words.span(statement),
            stub=f"{words.as_written(range(start, body))} {{}}",
        )
        found.definitions.append(definition)
    return found


def _cut_go_tables(words: Words, piece: range) -> tuple[str, list[Table]]:
    """Return a piece without the contents of its lists of structs, and those as tables."""
    texts = []
    tables = []
    index = piece.start
    while index < piece.stop:
        if words[index] == "{" and words[index + 1] == "{":
            tables.append(words.table(index))
            index = words.after(index)
        else:
            texts.append(words.text(range(index, index + 1)))
            index += 1
    return " ".join(filter(None, texts)), tables


def rust_outline(path: str, words: Words) -> Outline:
    """Return the tests of a Rust file."""
    found = Outline()
    modules = [(rust_module(path), words.whole)]
    while modules:
        names, piece = modules.pop()
        item_start = piece.start
        for index in words.outermost(piece):
            if words[index] not in ("{", ";"):
                continue
            head = range(item_start, index)
            item_start = words.after(index)
            if words[index] == "{" and words[index - 2] == "mod":
                modules.append(((*names, words[index - 1]), words.inside(index)))
            elif words[index] == "{":
                found.definitions += _rust_test(path, names, words, head)
    return found


def rust_module(path: str) -> tuple[str, ...]:
    """Return the modules that lead from the root of a crate to one of its source files."""
    _, source_folder, inside = f"/{path}".rpartition("/src/")
    names = inside.removesuffix(".rs").split("/") if source_folder else []
    return tuple(name for name in names if name not in _RUST_ROOTS)


def _rust_test(path: str, modules: tuple[str, ...], words: Words, head: range) -> list[Definition]:
    """Return the test, if there is one, whose attributes and signature are `head`."""
    keyword = next((index for index in head if words[index] == "fn"), None)
    if keyword is None:
        return []
    attributes = "".join(words[index] for index in range(head.start, keyword))
    if not _RUST_TEST.search(attributes):
        return []
    name = words[keyword + 1]
    definition = Definition(
        path,
        (*modules, name),
        statements=tuple(map(words.text, words.statements(words.inside(head.stop)))),
        header=f"{attributes} {words.text(range(keyword + 2, head.stop))}",
        span=words.span(range(head.start, words.after(head.stop))),
        stub=f"#[test] fn {name}() {{}}",
    )
    return [definition]
