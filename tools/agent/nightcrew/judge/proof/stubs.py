"""A stub is code that gives something a name, and no behaviour yet. This module knows one when it sees it."""

import re
from itertools import groupby

from nightcrew.judge.proof.words import Words
from nightcrew.judge.source import CodeFile

PLACEHOLDER = re.compile(
    r"NotImplementedE|Unimplemented|\b(?:todo|unimplemented)!|not (?:yet )?implemented|[\"']TODO", re.I
)
"""This matches a line that says that the code is yet to be written."""
# These match the words of a line, with a space between each two.
_DECLARATION = re.compile(r"\b(?:def|class|function|func|fn|fun)\b|=> (?:\{ \}|undefined|null)")
_NO_BEHAVIOUR = re.compile(
    r"(?:[{}()\[\];,] ?|pass|\.\.\.|return|None|null|nil|undefined| )*|(?:@|module \. exports|exports?) .*"
)


def is_stub(source: list[CodeFile]) -> bool:
    """Say whether the added lines declare something, and do nothing. Ask only where no break can be made in them."""
    lines = [line for file in source for line in _added_lines(file)]
    others = [line for line in lines if not _DECLARATION.search(line)]
    does_nothing = all(_NO_BEHAVIOUR.fullmatch(line) or PLACEHOLDER.search(line) for line in others)
    return len(others) < len(lines) and does_nothing


def _added_lines(file: CodeFile) -> list[str]:
    """Return the code of each added line, without comments and docstrings."""
    words = Words.of(file)
    added = (words[index] for index in words.added() if words[index].kind != "other")
    return [" ".join(word.text for word in line) for _, line in groupby(added, key=lambda word: word.line)]
