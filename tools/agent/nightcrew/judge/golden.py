"""This module finds the golden files of a change: data outside the test folders that tests use, and the product not.

A file's name may settle it. Otherwise it goes by who names the file, or reads its folder.
"""

import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from nightcrew.judge.suite import TestFiles, is_runner_setting
from nightcrew.system.git.repository import Repository
from nightcrew.system.git.trees import Change

_LARGEST_READER = 1_000_000
# A file and the two folders above it count. One further up, such as "src", says too little.
_NEAREST_PARTS = 3
_CODE = re.compile(
    r"\.(py|pyi|[cm]?[jt]sx?|vue|svelte|go|rs|dart|rb|java|kt|scala|swift|cs|php|pl|lua|exs?|c|cc|cpp|h|hpp|sh|bash)$"
)
_DATA = re.compile(r"\.(txt|json[l5]?|ndjson|[ct]sv|xml|ya?ml|in|log|dat|bin|hex|diff|patch|png|svg|pdf)$")
_SETTINGS = re.compile(
    r"(^|/)(\.|(package|composer|deno|pubspec|[jt]sconfig|cmakelists|licen[cs]e|readme|change|version)[^/]*$)"
    r"|(requirements|constraints|lock|config|settings|workspace)[^/]*$"
)
# These words mark a file as an expectation, in its name or as the name of a folder above it.
_EXPECTATION = re.compile(r"(^|[/._-])(expected|goldens?)[/._-]|\.(out|stdout|stderr)$")
_FIXTURE_FOLDER = re.compile(r"(^|/)(fixtures?|snapshots?|baselines?|test[_-]?(data|cases|files|fixtures))/")
# What lies in these folders is not the product, though it may write golden files, or show how they are read.
_BESIDE_THE_PRODUCT = re.compile(r"(^|/)(scripts?|examples?|docs?|bench\w*)/")
_COMPARISON = re.compile(r"\b(diff|cmp)\b")
_COMMENT = re.compile(r"\s*(#(?![\[!]|include)|//(?!go:embed)|/?\*)")
_STRING = re.compile(r"""["'`]([^"'`\n]*)["'`]""")
_PATH_PART = re.compile(r"[^\s/\\\"'`<>|;,=()]+")
_VARIABLE = re.compile(r"[{$*%]")
_FILE_NAME = re.compile(r"[\w.-]*\w\.\w+")


@dataclass
class _Mentions:
    """These are the files and the folders that some code names, each without the folders above it."""

    files: set[str] = field(default_factory=set)
    folders: set[str] = field(default_factory=set)
    """A folder counts only on a line that names no file, since the code may then read any file in it."""

    def add(self, line: str, *, is_command: bool) -> None:
        """Take in a line. In a command, paths need no quotes."""
        texts = [line] if is_command or "go:embed" in line else _STRING.findall(line)
        files = {part for text in texts for part in _PATH_PART.findall(text) if _FILE_NAME.fullmatch(part)}
        # Each path ends here, or goes on with a part that is not spelt out.
        ends = {end for text in texts for end in _PATH_PART.findall(_fixed_start(text))[-1:]}
        self.files |= files
        if not files:
            self.folders |= ends
        if "require(" in line or "import" in line:
            # JavaScript may leave out the ending.
            self.files |= {f"{end}.json" for end in ends}

    def names_file(self, path: str) -> bool:
        return posixpath.basename(path) in self.files

    def names_folder(self, path: str) -> bool:
        return not self.folders.isdisjoint(path.split("/")[-_NEAREST_PARTS:-1])


@dataclass(frozen=True)
class GoldenFiles:
    """This class tells which of the changed files are golden, among those that no pattern of `test_files` decides."""

    repository: Repository
    test_files: TestFiles
    test_commands: Sequence[str]

    def among(self, changes: Sequence[Change], base: str, candidate: str) -> set[str]:
        """Return the paths of the golden files. An old file goes by the base, so the change cannot make it source."""
        undecided = [change for change in changes if self.test_files.decision(change.path) is None]
        # Without a change to code there is no bug to match, and the data may be the very thing that is tested.
        changes_code = any(_CODE.search(change.path) for change in undecided)
        possible = [change for change in undecided if _may_be_golden(change.path, changes_code=changes_code)]
        old = [change.path for change in possible if change.old]
        added = [change.path for change in possible if not change.old]
        return self._golden_at(base, old) | self._golden_at(candidate, added)

    def _golden_at(self, commit: str, paths: list[str]) -> set[str]:
        if not paths:
            return set()
        by_tests, by_product = self._mentions(commit, paths)
        return {path for path in paths if _is_golden(path, by_tests, by_product)}

    def _mentions(self, commit: str, paths: list[str]) -> tuple[_Mentions, _Mentions]:
        """Return what the tests and what the product name, in the files that could bear on these paths."""
        by_tests = _Mentions()
        by_product = _Mentions()
        _add_comparisons(by_tests, self.test_commands)
        words = {posixpath.splitext(part)[0] for path in paths for part in path.split("/")[-_NEAREST_PARTS:]}
        for reader in self.repository.files_with(commit, [word.encode(errors="surrogateescape") for word in words]):
            is_test = reader in self.test_files
            if is_test and is_runner_setting(reader) and not reader.endswith("conftest.py"):
                # A Makefile names the product's files too.
                _add_comparisons(by_tests, self._lines(commit, reader))
            elif _CODE.search(reader) and (is_test or not _BESIDE_THE_PRODUCT.search(reader)):
                self._add_code(by_tests if is_test else by_product, commit, reader, by_tests)
        return by_tests, by_product

    def _add_code(self, mentions: _Mentions, commit: str, path: str, by_tests: _Mentions) -> None:
        for line in self._lines(commit, path):
            if line.startswith("#[cfg(test)]"):
                # Rust's tests stand at the end of the source.
                mentions = by_tests
            mentions.add(line, is_command=path.endswith("sh"))

    def _lines(self, commit: str, path: str) -> list[str]:
        """Return the lines of a file that are no comments."""
        name = f"{commit}:{path}"
        text = self.repository.read([name]).get(name, b"")[:_LARGEST_READER].decode(errors="replace")
        return [line for line in text.splitlines() if not _COMMENT.match(line)]


def _fixed_start(text: str) -> str:
    """Return a path up to its last part that holds a variable or a wildcard, or else all of it."""
    parts = text.split("/")
    variable = [index for index, part in enumerate(parts) if _VARIABLE.search(part) and part != "**"]
    return "/".join(part for part in parts[: variable[-1] if variable else None] if not _VARIABLE.search(part))


def _add_comparisons(mentions: _Mentions, commands: Iterable[str]) -> None:
    for command in commands:
        if _COMPARISON.search(command):
            mentions.add(command, is_command=True)


def _may_be_golden(path: str, *, changes_code: bool) -> bool:
    """Return whether a file could be golden, by its name alone."""
    name = path.casefold()
    if _CODE.search(name):
        return "/expected/" in f"/{name}"
    if _EXPECTATION.search(name) or _FIXTURE_FOLDER.search(name):
        return True
    return changes_code and bool(_DATA.search(name)) and not _SETTINGS.search(name)


def _is_golden(path: str, by_tests: _Mentions, by_product: _Mentions) -> bool:
    """Weigh the signs, the most exact first."""
    name = path.casefold()
    if by_product.names_file(path):
        return False
    if _EXPECTATION.search(name) and by_tests.names_file(path):
        return True
    if by_product.names_folder(path):
        return False
    is_named_like_one = bool(_EXPECTATION.search(name) or _FIXTURE_FOLDER.search(name))
    return is_named_like_one or by_tests.names_file(path) or by_tests.names_folder(path)
