"""This module chooses the tests that source is compared with, at a cost that is bounded in any repository."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterator

from nightcrew.judge.change_parts import ChangeParts
from nightcrew.judge.signals.texts import TestText, may_hold_tests, of_command, of_other_file, of_test_file
from nightcrew.judge.source import LARGEST_FILE
from nightcrew.model import layout
from nightcrew.system.git.repository import Repository
from nightcrew.system.git.trees import LINK, SUBMODULE

MOST_FILES_READ = 5000
MOST_BYTES_READ = 20_000_000
MOST_BYTES_COMPARED = 2_000_000

_WORD = re.compile(r"\w+")


def gather_tests(repository: Repository, parts: ChangeParts, verify: str, clues: Collection[str]) -> list[TestText]:
    """Return `verify`, the changed tests, and the other tests that share the rarest words with the clues."""
    words = {word for clue in clues for word in _WORD.findall(clue)}
    shared = {test: words.intersection(_WORD.findall(test.text)) for test in _read_tests(repository, parts)}
    files_with = Counter(word for found in shared.values() for word in found)

    def rank(test: TestText) -> tuple[bool, float]:
        return test.is_changed, sum(1 / files_with[word] for word in sorted(shared[test]))

    tests = [of_command(verify)]
    room = MOST_BYTES_COMPARED
    for test in sorted(shared, key=rank, reverse=True):
        if len(test.text) <= room and (test.is_changed or shared[test]):
            tests.append(test)
            room -= len(test.text)
    return tests


def _read_tests(repository: Repository, parts: ChangeParts) -> Iterator[TestText]:
    """Yield the tests of the candidate commit until a limit is reached, the nearest to the change first."""
    changed = {change.path for change in parts.changes}
    folders = {folder for path in changed for folder in _folders_above(path)}
    entries = {
        path: entry
        for path, entry in repository.entries(parts.work.commit).items()
        if entry.mode not in (LINK, SUBMODULE) and not path.startswith(f"{layout.FOLDER}/")
    }
    test_files = set(filter(parts.is_test_file, entries))

    def nearness(path: str) -> tuple[bool, bool, int]:
        return path in changed, path in test_files, len(folders.intersection(_folders_above(path)))

    paths = [path for path in entries if path in test_files or may_hold_tests(path)]
    room = MOST_BYTES_READ
    for path in sorted(paths, key=nearness, reverse=True)[:MOST_FILES_READ]:
        blob = entries[path].id
        size = repository.sizes([blob])[blob]
        if size > min(room, LARGEST_FILE):
            continue
        room -= size
        read = of_test_file if path in test_files else of_other_file
        text = read(path, repository.read([blob])[blob])
        if text.strip():
            yield TestText(path, text, path in changed)


def _folders_above(path: str) -> Iterator[str]:
    while path := posixpath.dirname(path):
        yield path
