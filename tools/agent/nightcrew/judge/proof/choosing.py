"""This module chooses, among all the breaks that new code allows, the few that a real test is most likely to notice."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

from nightcrew.judge.proof import constants, logic, returns
from nightcrew.judge.proof.breaks import Break, Rank
from nightcrew.judge.proof.outline import WORD, enclosing_lines, enclosing_numbers
from nightcrew.judge.proof.stubs import PLACEHOLDER
from nightcrew.judge.proof.words import Words
from nightcrew.judge.source import CodeFile

MOST_BREAKS = 5

_MOST_FILES = 50
_LONGEST_LINE = 1000
_FINDERS = (logic.in_condition, logic.in_operator, returns.in_returned_value, logic.in_statement, constants.in_constant)
# A test is not expected to notice a change to such a line, or to the block that it opens.
_NO_BEHAVIOUR = re.compile(
    r"^\s*(?:import|package|part|library|use|type|interface|typedef|assert\w*|expect)[ (]"
    r"|^\s*(?:from \S+ import|export (?:type|interface|\*|\{)|__all__|__slots__|['\"]use \w+['\"]|export ['\"])"
    r"|\brequire\(|^\s*\} from |__name__ ==|\bTYPE_CHECKING\b|\bTypeVar\(|\b__version__ =|^\s*(?:\w+ )*VERSION ="
    r"|^\s*(?:\w+\.)?_?(?:log|logger|logging|LOG|LOGGER|console)\.(?:debug|trace|info)\("
)
_LOOP = re.compile(r"^\s*(?:\} )?(?:while|loop|do)\b|^\s*for\b(?!.*\b(?:in|of|range)\b)")
_NOT_THE_PRODUCT = re.compile(r"(^|/)(docs?|examples?|bench\w*|dist|build|vendor)/|\.(g|freezed|min|d)\.\w+$|_pb2\.py$")
_GENERATED = re.compile(r"DO NOT (EDIT|MODIFY)|@generated", re.I)
# This captures the name that a line defines or calls first.
_NAME = re.compile(r"\b(?!(?:if|for|while|switch|catch|func|function|with|elif|return)\b)(\w+)\s*(?:\(|= )")


class _Order(NamedTuple):
    """Breaks are tried in the order of these fields."""

    is_aside: bool
    """The file is an example, is generated, or is otherwise not what tests run."""
    is_in_old_code: bool
    is_constant: bool
    is_in_loop: bool
    distance: int
    """This is 0 in a function or a text that the tests name, 1 in a file that they name, and 2 elsewhere."""
    earlier_in_line: int
    earlier_in_block: int
    rank: Rank


def choose_breaks(source: list[CodeFile], named_by_tests: Collection[str]) -> list[Break]:
    """Return the breaks to try, in order. `named_by_tests` are the words of the tests, in lower case."""
    files = sorted(source, key=lambda file: (_is_aside(file), not _is_named(file, named_by_tests)))
    ordered: list[tuple[_Order, Break]] = []
    for file in files[:_MOST_FILES]:
        ordered += _with_order(file, named_by_tests)
    ordered.sort(key=lambda pair: pair[0])
    chosen = [found for _, found in ordered[:MOST_BREAKS]]
    # The point of a change may be one constant, among much logic that is beside the point.
    best_constant = next((found for order, found in ordered if order.is_constant and not order.is_aside), None)
    if best_constant and best_constant not in chosen:
        chosen[-1] = best_constant
    return chosen


def breaks_in(file: CodeFile) -> Iterator[Break]:
    """Yield every break in the lines that a change added to a file."""
    words = Words.of(file)
    lines = {line for line in file.added if line <= len(file.lines) and _has_new_behaviour(file, line)}
    for index in words.added():
        if words[index].line not in lines:
            continue
        for find in _FINDERS:
            found = find(words, index)
            if found:
                yield replace(found, rank=Rank.LOOP) if _may_hang(found) else found


def _with_order(file: CodeFile, named_by_tests: Collection[str]) -> Iterator[tuple[_Order, Break]]:
    is_aside = _is_aside(file)
    file_distance = 1 if _is_named(file, named_by_tests) else 2
    in_line = Counter[int]()
    in_block = Counter[tuple[int, ...]]()
    for found in sorted(_without_repeats(breaks_in(file)), key=lambda found: found.rank):
        # The two outermost blocks are a class and its method, or a function and a part of it.
        block = tuple(enclosing_numbers(file, found.line)[-2:])
        order = _Order(
            is_aside=is_aside,
            is_in_old_code=found.is_in_old_code,
            is_constant=found.rank >= Rank.CONSTANT,
            is_in_loop=found.rank == Rank.LOOP,
            distance=0 if _is_named_by(named_by_tests, found) else file_distance,
            earlier_in_line=in_line[found.line],
            earlier_in_block=in_block[block],
            rank=found.rank,
        )
        yield order, found
        in_line[found.line] += 1
        in_block[block] += 1


def _without_repeats(breaks: Iterator[Break]) -> list[Break]:
    """Drop a break that makes the same change as an earlier one, as `return True` has as a result and as a constant."""
    distinct: dict[tuple[int, int, str], Break] = {}
    for found in breaks:
        distinct.setdefault((found.start, found.end, found.replacement), found)
    return list(distinct.values())


def _is_named_by(named_by_tests: Collection[str], found: Break) -> bool:
    """Say whether the tests name the function that a break is in, or quote the text that it breaks."""
    if found.rank == Rank.TEXT:
        words = re.findall(r"[^\W\d_]{3,}", found.file.text[found.start : found.end].lower())
        if words and all(word in named_by_tests for word in words):
            return True
    return any(name.lower() in named_by_tests for name in _names_around(found.file, found.line))


def _names_around(file: CodeFile, line: int) -> Iterator[str]:
    """Yield the names of the functions around a line, or what the line itself defines if there are none."""
    for head in enclosing_lines(file, line) or [file.lines[line - 1]]:
        name = _NAME.search(head[:_LONGEST_LINE])
        if name:
            yield name[1]


def _has_new_behaviour(file: CodeFile, line: int) -> bool:
    text = file.lines[line - 1]
    if len(text) > _LONGEST_LINE or PLACEHOLDER.search(text):
        return False
    if file.was_there(line, text):
        # A formatter has only wrapped the old line anew.
        return False
    return not any(_NO_BEHAVIOUR.search(head[:_LONGEST_LINE]) for head in (text, *enclosing_lines(file, line)))


def _may_hang(found: Break) -> bool:
    """Say whether a break of logic is in the head of a loop, or in a step that may be what ends one."""
    text = found.file.lines[found.line - 1]
    if found.rank >= Rank.CONSTANT:
        return False
    is_step = found.rank == Rank.STATEMENT or found.replacement in ("+=", "-=")
    heads = enclosing_lines(found.file, found.line) if is_step else []
    return any(_LOOP.search(head[:_LONGEST_LINE]) for head in (text, *heads))


def _is_aside(file: CodeFile) -> bool:
    return bool(_NOT_THE_PRODUCT.search(file.path) or _GENERATED.search(file.text[:500]))


def _is_named(file: CodeFile, named_by_tests: Collection[str]) -> bool:
    stem = posixpath.basename(file.path).partition(".")[0].lower()
    return all(word in named_by_tests for word in WORD.findall(stem))
