"""Each lexer cuts code into tokens in its own way. This module evens them out into words, which a break can replace."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from pygments.token import Comment, Error, Keyword, Number, Operator, Punctuation, String

from nightcrew.judge.source import CodeFile, Token

Kind = Literal["name", "keyword", "number", "string", "symbol", "other"]

OPENING = ("(", "[", "{")
CLOSING = (")", "]", "}")
# One lexer gives `<=` as two tokens, and another gives `);` as one. The longest symbols come first.
_SYMBOL = re.compile(
    r"[=!]==|<=>|(?:<<|>>>?|\*\*|//|&&|\|\||\?\?|~/)=?|\+\+|--|::|->|=>|<-|\?\.|\.{2,3}=?|[-+*/%<>=!&|^:]=|."
)
_NO_PLAIN_STRING = (String.Doc, String.Interpol, String.Regex, String.Symbol, String.Char)
_STANDS_FOR_A_VALUE = ("this", "self", "super")


class Word(NamedTuple):
    """A word is a name, a keyword, a literal or a symbol. Spaces and comments are not words."""

    kind: Kind
    text: str
    start: int
    line: int

    @property
    def end(self) -> int:
        """This is the place just behind the word, in its file's text."""
        return self.start + len(self.text)

    @property
    def last_line(self) -> int:
        """The word ends on this line."""
        return self.line + self.text.count("\n")


_NO_WORD = Word("symbol", "", 0, 0)


@dataclass(frozen=True)
class Words:
    """These are the words of one file. They are asked about by their index."""

    file: CodeFile
    words: list[Word]
    closing: dict[int, int]
    """This gives the closing bracket for each opening one."""
    innermost: dict[int, str]
    """This gives, for each word within brackets, the last one that was opened."""

    @classmethod
    def of(cls, file: CodeFile) -> "Words":
        """Read the words of a file, and pair its brackets."""
        words = list(_words(file.tokens))
        closing = {}
        innermost = {}
        open_brackets: list[int] = []
        for index, word in enumerate(words):
            if open_brackets:
                innermost[index] = words[open_brackets[-1]].text
            if word.kind == "symbol" and word.text in OPENING:
                open_brackets.append(index)
            elif word.kind == "symbol" and word.text in CLOSING and open_brackets:
                closing[open_brackets.pop()] = index
        return cls(file, words, closing, innermost)

    @property
    def language(self) -> str:
        """This is the language's name in Pygments, such as "Python"."""
        return self.file.lexer.name

    def __getitem__(self, index: int) -> Word:
        """Return a word. Before the first and after the last, there is an empty one."""
        return self.words[index] if 0 <= index < len(self.words) else _NO_WORD

    def added(self) -> Iterator[int]:
        """Yield the words on the lines that the change added."""
        return (index for index, word in enumerate(self.words) if word.line in self.file.added)

    def text(self, first: int, last: int) -> str:
        """Return the code from one word to another, both included."""
        return self.file.text[self[first].start : self[last].end]

    def starts_line(self, index: int) -> bool:
        """Say whether no word stands before this one on its line."""
        return self[index - 1].last_line != self[index].line

    def ends_value(self, index: int) -> bool:
        """Say whether a value may end in this word, so that an operator behind it has two sides."""
        word = self[index]
        return word.kind in ("name", "number", "string") or word.text in (")", "]")

    def starts_statement(self, index: int) -> bool:
        """Say whether this word is the first of a statement that has its lines to itself."""
        if not self.starts_line(index) or self.innermost.get(index, "{") != "{":
            return False
        if self.language == "Python":
            return index not in self.innermost and self._ends_statement(index - 1)
        return self[index - 1].text in ("{", "}", ";") or self._ends_statement(index - 1)

    def top_level(self, first: int) -> Iterator[int]:
        """Yield the words of the statement from `first` on, without those in the brackets that it opens."""
        brackets = OPENING if self.language == "Python" else ("(", "[")
        is_in_brackets = self.innermost.get(first) in brackets
        index = first
        while index < len(self.words) and self[index].text not in (*CLOSING, ";"):
            yield index
            if index in self.closing:
                index = self.closing[index]
                yield index
            if self._ends_statement(index) and not is_in_brackets:
                return
            index += 1

    def _ends_statement(self, index: int) -> bool:
        word = self[index]
        following = self[index + 1]
        if word.last_line == following.line:
            return False
        if self.language == "Python":
            return "\\\n" not in self.file.text[word.end : following.start]
        is_unfinished = word.kind == "symbol" and word.text not in (*CLOSING, "++", "--")
        is_continued = following.text in (".", "?.", "?", ":", "&&", "||", "??", "+", "..")
        return not is_unfinished and not is_continued


def _words(tokens: list[Token]) -> Iterator[Word]:
    for word in _joined(tokens):
        if word.kind != "symbol":
            yield word
            continue
        for symbol in _SYMBOL.finditer(word.text):
            yield Word("symbol", symbol[0], word.start + symbol.start(), word.line)


def _joined(tokens: list[Token]) -> Iterator[Word]:
    """Yield a word for each token, but only one for a row of symbols, or for the parts of a number or a string."""
    row: list[Token] = []
    row_kind: Kind | None = None
    for token in tokens:
        kind = _kind_of(token)
        if row and row_kind and (kind != row_kind or kind not in ("symbol", "number", "string")):
            yield Word(row_kind, "".join(part.text for part in row), row[0].start, row[0].line)
            row = []
        row_kind = kind
        if kind:
            row.append(token)
    if row and row_kind:
        yield Word(row_kind, "".join(part.text for part in row), row[0].start, row[0].line)


def _kind_of(token: Token) -> Kind | None:
    """Return the kind of word that a token is a part of, if any."""
    kinds = token.kind.split()
    if token.kind in _NO_PLAIN_STRING:
        return "other"
    if String in kinds:
        return "string"
    if Comment in kinds or not token.text.strip(" \t\r\n\\"):
        return None
    if Number in kinds:
        return "number"
    if Operator in kinds or Punctuation in kinds:
        return "keyword" if token.text[0].isalpha() else "symbol"
    if Keyword in kinds:
        is_value = token.kind in (Keyword.Constant, Keyword.Type) or token.text in _STANDS_FOR_A_VALUE
        return "name" if is_value else "keyword"
    return "other" if Error in kinds else "name"
