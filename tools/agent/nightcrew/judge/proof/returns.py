"""This module finds the breaks that make a function return another value."""

import re

from nightcrew.judge.proof.breaks import Break, Rank
from nightcrew.judge.proof.constants import OPPOSITES
from nightcrew.judge.proof.logic import is_arithmetic
from nightcrew.judge.proof.outline import enclosing_lines
from nightcrew.judge.proof.words import CLOSING, Words

_NULLS = ("None", "null", "nil", "undefined", "nullptr", "NULL", "NotImplemented")
# Any function of these languages may return this.
_NOTHING = {
    "Python": "None",
    "JavaScript": "undefined",
    "JSX": "undefined",
    "HTML": "undefined",
    "TypeScript": "undefined as any",
    "TSX": "undefined as any",
    "Ruby": "nil",
    "Lua": "nil",
    "PHP": "null",
    "Perl": "undef",
    "Rust": "Default::default()",
}
_ARROW_RETURNS = ("JavaScript", "JSX", "HTML", "TypeScript", "TSX", "Dart", "C#")
# This captures the type of a Go function's first result, with or without a name.
_GO_RESULT = re.compile(r"\bfunc\b.*\) \(?(?:\w+ (?=\S+[,)]))?([^ ,(){]+)(?:,.*)?\)? \{")
# This captures the type in front of a function's name, as in Dart, Java and C.
_TYPE_IN_FRONT = re.compile(r"\b(\w+)(?:<.*>)?(\??) (?:get \w+|\w+(?:<.*>)?\()")
_NUMBER_TYPES = ("int", "long", "short", "double", "float", "num", "size_t")
_EMPTY_VALUES = {"String": '""', "string": '""'}
_EMPTY_DART_VALUES = {"List": "[]", "Iterable": "[]", "Map": "{}", "Set": "{}"}


def in_returned_value(words: Words, index: int) -> Break | None:
    """Return the break that replaces the value which is returned from this word on."""
    if not _starts_returned_value(words, index):
        return None
    value = _first_value(words, index)
    if not value or (words.language == "Rust" and not _is_rust_result(words, index, value[-1])):
        return None
    code = words.text(index, value[-1])
    # A number or a string is broken as a constant.
    is_constant = len(value) == 1 and words[index].kind in ("number", "string")
    if is_constant or code in _NULLS:
        return None
    first = words[index]
    other = OPPOSITES.get(code) or _other_value(words, code, first.line)
    if not other:
        return None
    is_calculated = any(is_arithmetic(words, part) for part in value)
    return Break(words.file, first.line, first.start, words[value[-1]].end, other, Rank.RESULT, is_calculated)


def _starts_returned_value(words: Words, index: int) -> bool:
    before = words[index - 1]
    if before.kind == "keyword" and before.text == "return":
        return not words.starts_line(index) and words.language != "Bash"
    if before.text == "=>":
        return words.language in _ARROW_RETURNS and words[index].text != "{"
    is_rust_statement = before.text == ";" or before.text in ("{", "}")
    return words.language == "Rust" and is_rust_statement and words[index].text not in ("fn", "pub", "impl", "return")


def _first_value(words: Words, index: int) -> list[int]:
    """Return the top-level words of the value. In Python, several values with commas between them are one."""
    value = []
    for part in words.top_level(index):
        if words[part].text == "," and words.language != "Python":
            break
        value.append(part)
    return value


def _is_rust_result(words: Words, first: int, last: int) -> bool:
    """Say whether an expression is returned, by that word or as the last one of a function that has a result."""
    if words[first - 1].text == "return":
        return True
    line = words[first].line
    heads = [words.file.lines[line - 1], *enclosing_lines(words.file, line)[:1]]
    return words[last + 1].text in CLOSING and any("->" in head for head in heads)


def _other_value(words: Words, code: str, line: int) -> str:
    """Return a wrong value that is likely to compile in place of `code`, or "" if none is known."""
    if words.language in _NOTHING:
        return _NOTHING[words.language]
    for head in (words.file.lines[line - 1], *enclosing_lines(words.file, line)):
        go_result = _GO_RESULT.search(head)
        if words.language == "Go" and go_result:
            # Go refuses a variable or an import that is no longer used.
            return f"map[bool]{go_result[1]}{{false: {code}}}[true]"
        declared = _TYPE_IN_FRONT.search(head)
        if words.language != "Go" and declared and declared[1] not in ("return", "new", "await", "else", "const"):
            return "null" if declared[2] else _value_of_type(words.language, declared[1], code)
    return ""


def _value_of_type(language: str, type_name: str, code: str) -> str:
    if type_name in ("bool", "boolean"):
        return f"!({code})"
    if type_name in _NUMBER_TYPES:
        return f"({code}) + 1"
    if language == "Dart":
        return (_EMPTY_VALUES | _EMPTY_DART_VALUES).get(type_name, "")
    return _EMPTY_VALUES.get(type_name, "null" if language in ("Java", "C#") and type_name != "void" else "")
