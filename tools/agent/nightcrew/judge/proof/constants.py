"""This module finds the breaks of constants: numbers, truth values and strings."""

import re

from nightcrew.judge.proof.breaks import Break, Rank
from nightcrew.judge.proof.words import Words

OPPOSITES = {"True": "False", "False": "True", "true": "false", "false": "true"}
_DECIMAL = re.compile(r"(0|[1-9][\d_]{0,17})(\.\d+)?")
_HEXADECIMAL = re.compile(r"0[xX][\da-fA-F]{1,16}")
# This captures a string's opening quote with its prefix, its text, and its closing quote. A part may lack either quote.
_STRING = re.compile(r"""((?:[A-Za-z@]{0,2}#*(?:"{3}|'{3}|["'`]))?)(.*?)((?:(?:"{3}|'{3}|["'`])#*)?)""", re.S)
# This leaves escapes and placeholders alone: \n, %d, $name, {name}
_WORD_IN_STRING = re.compile(r"(?<![\\%${\w.])\w+")


def in_constant(words: Words, index: int) -> Break | None:
    """Return the break that puts another constant in place of this word."""
    word = words[index]
    other = ""
    if word.kind == "name":
        other = OPPOSITES.get(word.text, "")
    elif word.kind == "number" and words[index - 1].text != ".":
        other = _other_number(word.text)
    elif word.kind == "string" and not _is_key(words, index):
        other = _other_string(word.text, is_whole="other" not in (words[index - 1].kind, words[index + 1].kind))
    if not other:
        return None
    return Break(
        words.file, word.line, word.start, word.end, other, Rank.TEXT if word.kind == "string" else Rank.CONSTANT
    )


def _other_number(number: str) -> str:
    decimal = _DECIMAL.fullmatch(number)
    if decimal:
        return f"{int(decimal[1].replace('_', '')) + 1}{decimal[2] or ''}"
    return hex(int(number, 16) ^ 1) if _HEXADECIMAL.fullmatch(number) else ""


def _other_string(literal: str, *, is_whole: bool) -> str:
    """Return a string with other text. One that is not whole is a part between two placeholders or a quote."""
    parts = _STRING.fullmatch(literal)
    assert parts
    opening, text, closing = parts.groups()
    if not text and not is_whole:
        return ""
    other = _WORD_IN_STRING.sub("broken", text)
    return f"{opening}{other if other != text else f'broken{text}'}{closing}"


def _is_key(words: Words, index: int) -> bool:
    """Say whether a string looks something up. With another key, even a test that checks nothing would crash."""
    return words[index - 1].text == "[" and words.ends_value(index - 2)
