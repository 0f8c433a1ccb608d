"""Searches source that a test writes out for signals, without a repository."""

from difflib import SequenceMatcher

from nightcrew.judge import graft
from nightcrew.judge.signals import texts
from nightcrew.judge.signals.search import search
from nightcrew.judge.source import CodeFile


def signals(ending, source, tests="", *, old="", task="Mend it", verify=""):
    """Return the signals in a file that held `old` and now holds `source`."""
    path = f"lib.{ending}"
    blocks = SequenceMatcher(None, old.split("\n"), source.split("\n"), autojunk=False).get_opcodes()
    added = [line + 1 for kind, _, _, start, end in blocks if kind != "equal" for line in range(start, end)]
    found = [
        texts.TestText(f"tests/lib_test.{ending}", tests, is_changed=True),
        texts.TestText(path, texts.of_other_file(path, source.encode())),
        texts.of_command(verify),
    ]
    new_file = CodeFile.of(path, source.encode(), set(added) - graft.test_lines(path, source.encode()))
    return search([new_file], [CodeFile.of(path, old.encode())], lambda clues: found, task)


def held(*arguments, **options):
    """Return the kinds of the signals that hold the work."""
    return {signal.kind for signal in signals(*arguments, **options) if signal.holds}
