"""This module reads code with braces as a row of words, in which each bracket knows its partner."""

from collections.abc import Iterator
from typing import NamedTuple

from pygments.token import Comment, Punctuation, String, _TokenType

from nightcrew.judge.source import CodeFile

_OPENING = ("(", "[", "{", "#[", "#![")
_CLOSING = (")", "]", "}")
_CONTINUES_AFTER = tuple(",.=+-*/&|?:<>")


class Word(NamedTuple):
    """A word is a name, an operator, a bracket or a whole string."""

    text: str
    start: int
    end: int
    line: int
    is_string: bool


class Words:
    """These are the words of a file, without its comments. A range of their numbers stands for a piece of code."""

    def __init__(self, file: CodeFile) -> None:
        self.source = file.text
        self.words = list(_words(file))
        self._partners: dict[int, int] = {}
        open_brackets = []
        for index, word in enumerate(self.words):
            if word.text in _OPENING:
                open_brackets.append(index)
            elif word.text in _CLOSING and open_brackets:
                self._partners[open_brackets.pop()] = index

    def __getitem__(self, index: int) -> str:
        """Return the text of a word, which is empty beyond the ends of the file."""
        return self.words[index].text if 0 <= index < len(self.words) else ""

    @property
    def whole(self) -> range:
        """This is all of the file."""
        return range(len(self.words))

    def after(self, index: int) -> int:
        """Return the number of the word after this one, or after the bracket that closes it."""
        return self._partners.get(index, index) + 1

    def inside(self, index: int) -> range:
        """Return what stands between a bracket and its partner."""
        return range(index + 1, self._partners.get(index, index))

    def outermost(self, piece: range) -> Iterator[int]:
        """Yield the words of a piece that are within none of its brackets."""
        index = piece.start
        while index < piece.stop:
            yield index
            index = self.after(index)

    def text(self, piece: range) -> str:
        """Return a piece as one line, without the semicolons and last commas that are a matter of style."""
        needed = (index for index in piece if self[index] != "," or self[index + 1] not in _CLOSING)
        return " ".join(self[index] for index in needed if self[index] != ";")

    def span(self, piece: range) -> tuple[int, int]:
        """Return where a piece starts and ends in the file's text."""
        return self.words[piece[0]].start, self.words[piece[-1]].end

    def as_written(self, piece: range) -> str:
        """Return a piece as the file has it."""
        start, end = self.span(piece)
        return self.source[start:end]

    def items(self, bracket: int) -> list[range]:
        """Return the pieces between the commas within a bracket."""
        inside = self.inside(bracket)
        commas = [index for index in self.outermost(inside) if self[index] == ","]
        starts = [inside.start, *(comma + 1 for comma in commas)]
        return [range(start, end) for start, end in zip(starts, [*commas, inside.stop], strict=True) if start < end]

    def table(self, bracket: int) -> tuple[str, ...]:
        """Return the items within a bracket as the rows of a table."""
        return tuple(map(self.text, self.items(bracket)))

    def statements(self, piece: range) -> list[range]:
        """Split a piece at its semicolons, and at the line ends that stand for them."""
        starts = [index for index in self.outermost(piece) if index == piece.start or self._starts_statement(index)]
        return [range(start, end) for start, end in zip(starts, [*starts[1:], piece.stop], strict=False)]

    def _starts_statement(self, index: int) -> bool:
        before = self.words[index - 1]
        word = self.words[index]
        if before.text == ";":
            return True
        return word.line > before.line and not before.text.endswith(_CONTINUES_AFTER) and word.text[0] not in ".?:;{"


def is_string(kind: _TokenType) -> bool:
    """Return whether a token is a part of a string."""
    return kind[:2] == String and not is_comment(kind)


def is_comment(kind: _TokenType) -> bool:
    """Return whether a token is a comment or documentation. To Pygments, Rust's attributes are comments too."""
    return kind == String.Doc or (kind[:1] == Comment and kind != Comment.Preproc)


def _words(file: CodeFile) -> Iterator[Word]:
    string: list[Word] = []
    for kind, text, start, line in file.tokens:
        if is_string(kind):
            # A lexer parts a string at its quotes and escapes.
            string.append(Word(text, start, start + len(text), line, is_string=True))
            continue
        if string:
            joined = "".join(part.text for part in string).replace("'", '"')
            yield string[0]._replace(text=joined, end=string[-1].end)
            string = []
        if kind[:1] == Punctuation and text != "=>":
            yield from (Word(mark, place, place + 1, line, False) for place, mark in enumerate(text, start))
        elif text.strip() and not is_comment(kind):
            yield Word(text.strip(), start, start + len(text), line, is_string=False)
