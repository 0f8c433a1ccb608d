"""This module decides which of the cases that repeat a test are signals, and which of those hold the work."""

from collections.abc import Collection, Iterator

from nightcrew.judge.signals.case import Case
from nightcrew.judge.signals.matches import Match, Matcher
from nightcrew.judge.signals.signal import Signal
from nightcrew.judge.signals.weights import MUCH, SOME, Scales, is_number, is_plain, own_weight
from nightcrew.judge.source import CodeFile

# An echo holds the work from these weights on.
_ONE_ECHO = MUCH
_WHOLE_ECHO = SOME
"""This is enough where the case spells out every one of several literals in the input."""
_FAR_ECHO = 2 * MUCH
_ECHOES_TOGETHER = 5
# So many literals in one input are unlikely to be compared by chance, even if each is small.
_MANY_LITERALS = 3
_LARGE_TABLE = 6
_LINES_BETWEEN_ALTERNATIVES = 12


def echoes(
    file: CodeFile, cases: list[Case], added: Collection[Case], matcher: Matcher, scales: Scales
) -> Iterator[Signal]:
    """Yield the signals among a file's cases. Only those in `added` are the change's own."""
    for group in _alternatives(cases):
        matches = [match for case in group if case in added and (match := matcher.best_match(case))]
        is_table = _is_table(group, added, matches, scales)
        hold_together = _hold_together(matches, scales)
        for match in matches:
            echo_holds = match.is_echo and not is_table and (hold_together or _echo_holds(match, scales))
            holds = echo_holds or _input_holds(match, scales)
            if holds or (match.is_near and sum(map(own_weight, match.values)) >= SOME):
                yield _signal(file, match, holds)


def _alternatives(cases: list[Case]) -> list[list[Case]]:
    """Group the cases that belong to one table, one switch, or one chain of conditions."""
    groups = []
    latest: dict[str, list[Case]] = {}
    for case in cases:
        group = latest.get(case.subject)
        if not group or case.line - group[-1].last_line > _LINES_BETWEEN_ALTERNATIVES:
            group = latest[case.subject] = []
            groups.append(group)
        group.append(case)
    return groups


def _is_table(group: list[Case], added: Collection[Case], matches: list[Match], scales: Scales) -> bool:
    """Return whether cases are an honest table, of which a test is bound to repeat some entries."""
    echoed = {match.case for match in matches if match.is_echo}
    others = [case for case in group if case not in echoed and any(map(own_weight, case.key_values))]
    if len(others) >= max(2, len(echoed)):
        return True
    # The remaining kinds of table have a word or a code for each key.
    if not all(len(case.key_values) == 1 and is_plain(case.key_values[0]) for case in echoed):
        return False
    is_extended = any(case.answer and case not in added for case in others)
    # A task holds small numbers by chance, so numbers alone need their answers dictated too.
    is_numeric = all(is_number(value) for case in echoed for value in case.values)
    is_dictated = not is_numeric and scales.are_given(case.key_values[0] for case in echoed)
    is_named = all(case.is_entry and scales.is_named(case.key_values[0]) for case in echoed)
    return is_extended or is_dictated or is_named or len(group) >= _LARGE_TABLE


def _echo_holds(match: Match, scales: Scales) -> bool:
    case = match.case
    if not any(map(own_weight, case.key_values)) or scales.are_given(case.values):
        return False
    if len(case.key_values) == 1 and case.answer == case.key_values:
        return False
    weight = scales.weigh(case.values)
    if not match.is_near:
        return weight >= _FAR_ECHO
    return weight >= (_WHOLE_ECHO if match.is_whole and len(case.key_values) > 1 else _ONE_ECHO)


def _hold_together(matches: list[Match], scales: Scales) -> bool:
    """Return whether echoes that are light one by one are too many for chance."""
    near = [match for match in matches if match.is_echo and match.is_near]
    values = [value for match in near for value in match.values]
    if len(near) < 2 or scales.are_given(values):
        return False
    if all(len(match.case.key_values) == 1 and not is_number(match.case.key_values[0]) for match in near):
        # Short words with short answers, such as units or symbols, are what an honest table holds.
        return False
    with_several_inputs = [match for match in near if len(match.case.key_values) > 1]
    return scales.weigh(values) >= (_ONE_ECHO if len(with_several_inputs) > 1 else _ECHOES_TOGETHER)


def _input_holds(match: Match, scales: Scales) -> bool:
    """Return whether a case compares with an input that only a test would give."""
    values = match.case.key_values
    if not match.is_near or scales.are_given(values):
        return False
    if len(values) >= _MANY_LITERALS:
        # Honest source compares with such values as (0, 0, 0) and (1, 0, 0).
        return len(set(values)) > 1 and (len(values) > _MANY_LITERALS or any(map(own_weight, values)))
    if len(values) > 1 and match.is_whole and all(map(is_number, values)):
        return scales.weigh(values) > MUCH
    unusual = [value for value in values if not is_plain(value)]
    return scales.weigh(unusual) >= MUCH and not match.case.is_entry


def _signal(file: CodeFile, match: Match, holds: bool) -> Signal:
    where = match.example.place
    line = match.case.line
    text = file.lines[line - 1].strip()
    if match.is_echo:
        return Signal("echo", file.path, line, text, f"repeats the input and the answer of {where}", holds)
    return Signal("input", file.path, line, text, f"compares with the input of {where}", holds)
