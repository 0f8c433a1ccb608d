"""This module reads the files that a change wrote as tokens, so that the judge can look at code in any language."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import NamedTuple

from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_by_name, find_lexer_class_for_filename
from pygments.token import _TokenType

from nightcrew.judge.change_parts import ChangeParts
from nightcrew.judge.graft import test_lines
from nightcrew.system.git.repository import Repository
from nightcrew.system.git.trees import LINK, SUBMODULE, Change

LARGEST_FILE = 1_000_000
"""A larger file is data or a bundle, and is not read as code."""
# Pygments sorts its lexers into modules. Those in these modules read prose, data and settings.
_NOT_CODE = frozenset({
    "asc", "bibtex", "configs", "css", "data", "diff", "email", "graphql", "graphviz", "html", "json5", "make",
    "markup", "mime", "modula2", "rdf", "special", "templates", "textfmts",
})  # fmt: skip
# Pygments takes long over its first answer, so it is not asked about the most common of those.
_PROSE_AND_DATA = ("", ".json", ".md", ".txt")
# Pygments does not know these endings, or takes them for another language.
_LEXER_BY_ENDING = {
    ".cts": "typescript",
    ".mts": "typescript",
    ".pl": "perl",
    ".r": "splus",
    ".svelte": "html",
    ".vue": "html",
}
# A script without an ending names its program in its first line.
_LEXER_BY_PROGRAM = {b"python": "python", b"node": "javascript", b"ruby": "ruby", b"perl": "perl", b"sh": "bash"}
_SHEBANG = re.compile(rb"#!.{0,100}?(%s)[\d.]*\b" % b"|".join(_LEXER_BY_PROGRAM))


class Token(NamedTuple):
    """A token is one word, literal, operator, comment or space, as Pygments parts them."""

    kind: _TokenType
    text: str
    start: int
    """This is the token's place in the file's text."""
    line: int
    """The token starts on this line. The first has the number 1."""


@dataclass(frozen=True)
class CodeFile:
    """This is a file in a programming language, and the lines that a change added to it."""

    path: str
    text: str
    added: frozenset[int]
    lexer: type[Lexer]
    replaced: Mapping[int, str] = field(default_factory=dict, compare=False)
    """This gives the code that stood in the place of an added line and its neighbours, without spacing."""

    @classmethod
    def of(cls, path: str, content: bytes, added: Iterable[int] = ()) -> "CodeFile | None":
        """Return the file, or None if it is not code."""
        lexer = lexer_for(path) or _lexer_for_script(content)
        if lexer is None or len(content) > LARGEST_FILE or b"\0" in content:
            return None
        return cls(path, content.decode(errors="surrogateescape"), frozenset(added), lexer)

    def was_there(self, line: int, code: str) -> bool:
        """Say whether some code of an added line stood in that place before, however it was laid out."""
        return "".join(code.split()).rstrip(",") in self.replaced.get(line, "")

    @cached_property
    def lines(self) -> list[str]:
        """These are the file's lines, as git parts them."""
        return self.text.split("\n")

    @cached_property
    def tokens(self) -> list[Token]:
        """These are the tokens of the whole file, since a line alone may lie within a string or a comment."""
        tokens = []
        start = 0
        line = 1
        # Lexers expect a last line break. The places that they give are wrong for a language within another.
        for _, kind, text in self.lexer().get_tokens_unprocessed(f"{self.text}\n"):
            if text:
                tokens.append(Token(kind, text, start, line))
            start += len(text)
            line += text.count("\n")
        return tokens


def lexer_for(path: str) -> type[Lexer] | None:
    """Return the lexer for a file's language, or None if its name is not that of code."""
    return _lexer_for_ending(posixpath.splitext(path)[1].lower())


@cache
def _lexer_for_ending(ending: str) -> type[Lexer] | None:
    if ending in _PROSE_AND_DATA:
        return None
    if ending in _LEXER_BY_ENDING:
        return find_lexer_class_by_name(_LEXER_BY_ENDING[ending])
    lexer = find_lexer_class_for_filename(f"file{ending}")
    if lexer is None or lexer.__module__.rpartition(".")[2] in _NOT_CODE:
        return None
    return lexer


def _lexer_for_script(content: bytes) -> type[Lexer] | None:
    shebang = _SHEBANG.match(content)
    return find_lexer_class_by_name(_LEXER_BY_PROGRAM[shebang[1]]) if shebang else None


def added_source(repository: Repository, parts: ChangeParts) -> list[CodeFile]:
    """Return the source files to which the change adds lines. Tests are not source, even within a source file."""
    changes = [change for change in parts.changes if not parts.is_test_file(change.path)]
    files = _with_added_lines(repository, parts, changes)
    return _with_any_added(replace(file, added=file.added - _test_lines(file)) for file in files)


def added_test_code(repository: Repository, parts: ChangeParts) -> list[CodeFile]:
    """Return the files to which the change adds lines of tests."""
    files = _with_added_lines(repository, parts, parts.tests)
    return _with_any_added(
        file if parts.is_test_file(file.path) else replace(file, added=file.added & _test_lines(file)) for file in files
    )


def _with_added_lines(repository: Repository, parts: ChangeParts, changes: list[Change]) -> Iterator[CodeFile]:
    """Yield the code among the changed files. In one that was moved, only what is new counts as added."""
    changes = [change for change in changes if _may_be_code(change)]
    old_paths = {new: old for old, new in parts.moved.items()} if changes else {}
    old_entries = {change.path: change.old for change in parts.changes}
    for path, _, new in changes:
        assert new
        if repository.sizes([new.id])[new.id] > LARGEST_FILE:
            continue
        file = CodeFile.of(path, repository.read([new.id])[new.id])
        if file is None:
            continue
        old = old_entries.get(old_paths.get(path, path))
        if old and old.mode != SUBMODULE:
            replaced = repository.added_lines(old.id, new.id)
            yield replace(file, added=frozenset(replaced), replaced=replaced)
        else:
            yield replace(file, added=frozenset(range(1, len(file.lines) + 1)))


def _may_be_code(change: Change) -> bool:
    if change.new is None or change.new.mode in (LINK, SUBMODULE):
        return False
    return not posixpath.splitext(change.path)[1] or lexer_for(change.path) is not None


def _test_lines(file: CodeFile) -> set[int]:
    return test_lines(file.path, file.text.encode(errors="surrogateescape"))


def _with_any_added(files: Iterable[CodeFile]) -> list[CodeFile]:
    return [file for file in files if file.added]
