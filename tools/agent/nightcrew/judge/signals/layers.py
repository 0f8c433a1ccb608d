"""This module parts a source file into its code and its comments."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pygments.token import Comment, String, _TokenType

from nightcrew.judge.graft import test_lines
from nightcrew.judge.source import CodeFile, Token

_QUOTES = re.compile("['\"`]|#(?![a-z])|//")
_QUOTES_AND_BRACKETS = re.compile(rf"{_QUOTES.pattern}|[()\[\]{{}}]")


class Remark(NamedTuple):
    """A remark is a docstring, or the comments on lines that follow each other."""

    line: int
    text: str


def code_of(file: CodeFile) -> str:
    """Return a file's text without its comments, docstrings and tests. Each line keeps its number."""
    tests = test_lines(file.path, file.text.encode(errors="surrogateescape"))
    pieces = []
    for token in file.tokens:
        if _is_remark(token) or token.line in tests:
            pieces.append(" " + "\n" * token.text.count("\n"))
        elif _is_a(token, String.Regex):
            pieces.append(_QUOTES_AND_BRACKETS.sub("~", token.text))
        elif _is_a(token, String):
            pieces.append(token.text)
        else:
            # Outside a string, these are a Rust lifetime or a division, and start no string or comment.
            pieces.append(_QUOTES.sub("/", token.text))
    return "".join(pieces)


def remarks_of(file: CodeFile) -> Iterator[Remark]:
    """Yield a file's comments and docstrings."""
    first = last = 0
    pieces: list[str] = []
    for token in filter(_is_remark, file.tokens):
        if pieces and token.line > last + 1:
            yield Remark(first, "".join(pieces))
            pieces = []
        if not pieces:
            first = last = token.line
        pieces.append("\n" * (token.line - last) + token.text)
        last = token.line + token.text.count("\n")
    if pieces:
        yield Remark(first, "".join(pieces))


def _is_remark(token: Token) -> bool:
    is_directive = _is_a(token, Comment.Preproc) or _is_a(token, Comment.PreprocFile)
    return _is_a(token, String.Doc) or (_is_a(token, Comment) and not is_directive)


def _is_a(token: Token, kind: _TokenType) -> bool:
    return token.kind[: len(kind)] == kind
