"""This module parts code in any language into names, literals and signs, and pairs its brackets.

Pygments parts strings and operators differently for each language, and is too slow for a whole suite of tests.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

Values = tuple[str, ...]
"""These are the literals of a value in order, without its brackets. Each is written in one way for all languages."""

OPENERS = frozenset("([{")
CLOSERS = frozenset(")]}")
TRUE = "true"
FALSE = "false"
NULL = "null"

_ATOM = re.compile(
    r"""
    (?P<comment> (?<!\S) (?: \#(?![\[!]) | // ) [^\n]* )
    | (?P<prefix> [bBrRuUfF]{0,2} ) (?P<string>
        \"\"\" (?s:.{0,5000}?) \"\"\" | ''' (?s:.{0,5000}?) ''' | ` [^`]{0,5000}+ `
        | " (?: [^"\\\n] | \\. ){0,5000}+ " | ' (?: [^'\\\n] | \\. ){0,5000}+ '
    )
    | (?P<number> (?: (?<![\w)\]]) - )? \d \w*+ (?: \.\d\w*+ )? (?: (?<=[eE]) [-+]\d+ )? )
    | (?P<name> [\w$]+ )
    | (?P<sign> [=!]==? | => | -> | := | [<>+*/%-]= | && | \|\| | \?[?.] | :: | \n | \S )
    """,
    re.VERBOSE,
)
_KEYWORD_VALUES = {
    **dict.fromkeys(("true", "True"), TRUE),
    **dict.fromkeys(("false", "False"), FALSE),
    **dict.fromkeys(("null", "None", "nil", "undefined"), NULL),
}
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t"}
_DIGITS = re.compile(r"-?\d+")
_LIST_OF_NUMBERS = re.compile(r"[\[(]*+-?\d++(?:[\])]*+, ?[\[(]*+-?\d++)++[\])]*+")
_NUMBER_SUFFIX = re.compile(r"(?:[iuf](?:\d{1,3}|size)|[nlLfd])$")
_LONGEST_NUMBER = 100
_LONGEST_LOOK_BACK = 30


@dataclass(slots=True)
class Atom:
    """An atom is a name, a literal or a sign. The end of a line is a sign too."""

    kind: Literal["name", "literal", "sign"]
    text: str
    line: int
    values: Values = ()
    """A literal has values, and so has a name that stands for a constant."""
    parent: int = -1
    """This is the place of the bracket that the atom lies within."""
    partner: int = -1
    """This is the place of a bracket's other half."""


class Atoms(list[Atom]):
    """These are the atoms of a text, in order."""

    def __init__(self, text: str) -> None:
        super().__init__(_scan(text))
        self._pair_brackets()

    def text(self, place: int) -> str:
        """Return the text of an atom. Beyond either end there are only ends of lines."""
        return self[place].text if 0 <= place < len(self) else "\n"

    def is_name(self, place: int) -> bool:
        """Return whether there is a name at a place."""
        return 0 <= place < len(self) and self[place].kind == "name"

    def skip(self, place: int, *texts: str, step: int = 1) -> int:
        """Return the first place from this one on that holds none of the texts."""
        while 0 <= place < len(self) and self[place].text in texts:
            place += step
        return place

    def line_before(self, place: int) -> Iterator[int]:
        """Yield the places before one on its line, the nearest first."""
        for before in range(place - 1, place - _LONGEST_LOOK_BACK, -1):
            if self.text(before) == "\n":
                return
            yield before

    def after(self, place: int) -> int:
        """Return the place after an atom, or after all that it encloses if it opens a bracket."""
        return max(place, self[place].partner) + 1

    def values(self, start: int, end: int) -> Values:
        """Return the literals between two places."""
        return tuple(value for atom in self[start:end] for value in atom.values)

    def items(self, opener: int) -> list[Values]:
        """Return the literals within a bracket, parted at its commas. An item without literals is left out."""
        items = []
        start = place = opener + 1
        end = self[opener].partner
        while place <= end:
            if place == end or self[place].text == ",":
                items.append(self.values(start, place))
                start = place + 1
            place = self.after(place)
        return [item for item in items if item]

    def _pair_brackets(self) -> None:
        open_places: list[int] = []
        for place, atom in enumerate(self):
            if atom.text in CLOSERS and open_places:
                atom.partner = open_places.pop()
                self[atom.partner].partner = place
            atom.parent = open_places[-1] if open_places else -1
            if atom.text in OPENERS:
                open_places.append(place)


def _scan(text: str) -> Iterator[Atom]:
    line = 1
    for match in _ATOM.finditer(text):
        word = match[0]
        if match["string"]:
            yield Atom("literal", word, line, _values_in(_string_value(match["prefix"], match["string"])))
        elif match["number"]:
            yield Atom("literal", word, line, (number_value(word),))
        elif word in _KEYWORD_VALUES:
            yield Atom("literal", word, line, (_KEYWORD_VALUES[word],))
        elif match["name"]:
            yield Atom("name", word, line)
        elif match["sign"] and not (word == "\n" and text[match.start() - 1 : match.start()] == "\n"):
            yield Atom("sign", word, line)
        line += word.count("\n")


def _string_value(prefix: str, quoted: str) -> str:
    quotes = 3 if len(quoted) >= 6 and quoted.startswith(('"""', "'''")) else 1
    content = quoted[quotes:-quotes].replace("\r\n", "\n")
    if "r" in prefix.lower():
        return content
    return _ESCAPE.sub(_unescape, content)


def _values_in(string: str) -> Values:
    """Return the numbers in a string such as "[1,2]", by which code compares lists. Any other is a single value."""
    if _LIST_OF_NUMBERS.fullmatch(string):
        return tuple(map(number_value, _DIGITS.findall(string)))
    return (string,)


def _unescape(match: re.Match[str]) -> str:
    escape = match[1]
    if len(escape) > 1:
        return chr(int(escape[1:], 16))
    return _ESCAPED.get(escape, escape)


def number_value(word: str) -> str:
    """Write a number in one way, so that 1_000, 1000.0, 1e3 and 0x3E8 are equal."""
    if len(word) > _LONGEST_NUMBER:
        return word
    digits = word.replace("_", "")
    try:
        if "x" in digits.lower():
            return str(int(digits, 16))
        digits = _NUMBER_SUFFIX.sub("", digits)
        if digits.lstrip("-").isdecimal():
            return str(int(digits))
        return repr(float(digits)).removesuffix(".0")
    except ValueError:
        return word
