"""This module tells, by indentation alone, which function or test a line belongs to."""

import re
from functools import lru_cache

from nightcrew.judge.source import CodeFile

WORD = re.compile(r"\w+")
_DEEPEST = 50


def enclosing_lines(file: CodeFile, line: int) -> list[str]:
    """Return the lines that open the blocks around a line, the innermost first."""
    return [file.lines[number - 1] for number in enclosing_numbers(file, line)]


def enclosing_numbers(file: CodeFile, line: int) -> list[int]:
    """Return the numbers of the lines that open the blocks around a line, the innermost first."""
    parents = _parents(file)
    numbers: list[int] = []
    while line in parents and len(numbers) < _DEEPEST:
        line = parents[line]
        numbers.append(line)
    return numbers


@lru_cache(maxsize=4)
def _parents(file: CodeFile) -> dict[int, int]:
    """Return, for each line, the last one before it with less indentation."""
    parents = {}
    open_blocks: list[tuple[int, int]] = []
    for number, text in enumerate(file.lines, 1):
        code = text.lstrip()
        if not code:
            continue
        # The bracket that ends a long list of parameters does not end the function.
        indentation = len(text) - len(code) + code.startswith(")")
        while open_blocks and open_blocks[-1][0] >= indentation:
            open_blocks.pop()
        if open_blocks:
            parents[number] = open_blocks[-1][1]
        open_blocks.append((indentation, number))
    return parents
