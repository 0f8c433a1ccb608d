"""This module finds the breaks of logic: in operators, comparisons, conditions and statements."""

from nightcrew.judge.proof.breaks import Break, Rank
from nightcrew.judge.proof.words import OPENING, Words

# A comparison is turned right round, since a test need not try every boundary to be a real one.
_COMPARISONS = {"==": "!=", "!=": "==", "===": "!==", "!==": "===", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
_ARITHMETIC = {
    "+": "-", "-": "+", "*": "+", "/": "*", "//": "*", "~/": "*", "%": "*", "**": "+", "<<": ">>", ">>": "<<",
    "+=": "-=", "-=": "+=", "*=": "+=", "/=": "*=", "^": "&", "|=": "&=", "&=": "|=",
}  # fmt: skip
_CONNECTIVES = {"&&": "||", "||": "&&", "and": "or", "or": "and"}
_PYTHON_COMPARISONS = {"is": "is not", "in": "not in"}
# Without spaces around them, these are the brackets of a type or of a tag.
_ALSO_BRACKETS = ("<", ">", "<<", ">>")
_CONDITION_ENDS = (":", "else", "for", "if", "{", "then")
_BARE_CONDITIONS = ("Go", "Rust", "Swift")


def in_operator(words: Words, index: int) -> Break | None:
    """Return the break that puts another operator or comparison in place of this word."""
    word = words[index]
    if word.kind not in ("symbol", "keyword"):
        return None
    if word.text == "not" or (word.text == "!" and not words.ends_value(index - 1)):
        return Break(words.file, word.line, word.start, words[index + 1].start, "", Rank.OPERATOR)
    if word.text in _CONNECTIVES:
        return _replacing(words, index, _CONNECTIVES[word.text], Rank.RESULT)
    if word.text in _PYTHON_COMPARISONS and _is_python_comparison(words, index):
        return _replacing(words, index, _PYTHON_COMPARISONS[word.text], Rank.OPERATOR)
    if word.text in _COMPARISONS and _has_two_sides(words, index):
        return _replacing(words, index, _COMPARISONS[word.text], Rank.OPERATOR)
    if is_arithmetic(words, index):
        return _replacing(words, index, _ARITHMETIC[word.text], Rank.OPERATOR)
    return None


def is_arithmetic(words: Words, index: int) -> bool:
    """Say whether this word is an operator that works on numbers, as far as its neighbours show."""
    if words[index].kind != "symbol" or words[index].text not in _ARITHMETIC or not _has_two_sides(words, index):
        return False
    return "string" not in (words[index - 1].kind, words[index + 1].kind) and words[index + 1].text != "["


def in_condition(words: Words, index: int) -> Break | None:
    """Return the break that negates the condition behind this `if`, unless one comparison is all of it."""
    if words[index].kind != "keyword" or words[index].text not in ("if", "elif"):
        return None
    condition = _condition_behind(words, index)
    texts = {words[part].text for part in condition}
    is_compound = bool(texts & _CONNECTIVES.keys())
    if not condition or (not is_compound and texts & {*_COMPARISONS, *_PYTHON_COMPARISONS, "not", "!"}):
        return None
    first = words[condition[0]]
    negation = "not " if words.language == "Python" else "!"
    negated = f"{negation}({words.text(condition[0], condition[-1])})"
    return Break(words.file, first.line, first.start, words[condition[-1]].end, negated, Rank.OPERATOR)


def in_statement(words: Words, index: int) -> Break | None:
    """Return the break that removes the statement which starts here, if it is a call or updates what exists."""
    if not words.starts_statement(index) or words[index].kind != "name":
        return None
    statement = list(words.top_level(index))
    texts = [words[part].text for part in statement]
    target = texts[: texts.index("=")] if "=" in texts else texts
    if not _is_one_chain(words, statement[: len(target)]):
        return None
    if "=" in texts:
        is_removable = len(target) > 1 or target[0] in _texts_between(words, index + 1, statement[-1])
    else:
        is_removable = texts[-1] == ")"
    if not is_removable:
        return None
    nothing = "pass" if words.language == "Python" else ""
    first = words[index]
    return Break(words.file, first.line, first.start, words[statement[-1]].end, nothing, Rank.STATEMENT)


def _texts_between(words: Words, first: int, last: int) -> set[str]:
    return {words[index].text for index in range(first, last + 1)}


def _is_one_chain(words: Words, parts: list[int]) -> bool:
    """Say whether the words are like `deck.cards[0].turn()`, and so neither a declaration nor a calculation."""
    for index in parts[1:]:
        is_member = words[index].kind in ("name", "keyword") and words[index - 1].text in (".", "?.", "::", "->")
        if not is_member and words[index].text not in (".", "?.", "::", "->", "(", ")", "[", "]"):
            return False
    return True


def _replacing(words: Words, index: int, replacement: str, rank: Rank) -> Break:
    word = words[index]
    return Break(words.file, word.line, word.start, word.end, replacement, rank)


def _has_two_sides(words: Words, index: int) -> bool:
    """Say whether a symbol stands between two values. One with a space on one side only is a sign or a pointer."""
    word = words[index]
    following = words[index + 1]
    has_space_before = words[index - 1].end < word.start
    has_space_behind = word.end < following.start
    if word.text in _ALSO_BRACKETS and words.language != "Python" and not (has_space_before and has_space_behind):
        return False
    if word.text in ("*", "-", "+") and has_space_before and not has_space_behind:
        return False
    if words.language == "Go" and word.text == "*" and words[index - 1].text == "]" and not has_space_before:
        return False
    starts_value = following.kind != "symbol" or following.text in (*OPENING, "-", "+", "!", "*", "&")
    return words.ends_value(index - 1) and starts_value


def _is_python_comparison(words: Words, index: int) -> bool:
    """Say whether an `in` or an `is` compares, and has no `not` that could be removed instead."""
    if words.language != "Python" or "not" in (words[index - 1].text, words[index + 1].text):
        return False
    before = index - 1
    while words[before].kind == "name" or words[before].text in (",", "(", ")", "*"):
        before -= 1
    return words[before].text != "for"


def _condition_behind(words: Words, index: int) -> list[int]:
    """Return the top-level words of the condition behind an `if`, or none if it cannot be negated."""
    if words.language != "Python" and words.language not in _BARE_CONDITIONS:
        return list(words.top_level(index + 2)) if words[index + 1].text == "(" else []
    condition = []
    for part in words.top_level(index + 1):
        if words[part].text in ("let", ":="):
            return []
        if words[part].text in _CONDITION_ENDS and (words[part].text != "{" or words.language != "Python"):
            break
        condition.append(part)
    return condition
