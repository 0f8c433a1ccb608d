"""This module reads a linter's findings from its output, without the line numbers that any edit shifts."""

import re
from collections import Counter
from collections.abc import Iterator

# This matches a whole path that has an extension.
_FILE = r"(?<![\w./@+-])[\w./@+-]+\.\w{1,10}"
# This matches a.py:3, a.py:3:7 or a.ts(3,7), and captures the file.
_LOCATION = re.compile(rf"({_FILE})(?::\d+(?::\d+)?|\(\d+,\d+\))")
# ruff and rustc put the location under the message, after one of these.
_POINTER = re.compile(r"\s*(-->|╭─|┌─)")
# eslint and stylelint name a file on a line of its own, and indent its findings under it: "  3:7  error  ...".
_UNDER_FILE = re.compile(r"\s+(?:line )?\d+(?::| +col )\d+\s+(.*)")
# black, ruff, prettier and dart format name a file that is not formatted.
_UNFORMATTED = re.compile(rf"(?:[Ww]ould reformat:? |\[warn\] |Changed ){_FILE}$")
# A line of quoted source has a bar in its margin: "12 | import os".
_QUOTED_CODE = re.compile(r"[\s\d]*[|│]")
_CRASH = re.compile(r"(?i)\s*(traceback|fatal|panic|\w*error)\b")
# A closing line may start as a crash does, but it only sums up the findings.
_TOTALS = re.compile(r"(?i)\d+ (previous )?(error|warning|problem|issue)|could not compile|command failed")
# This matches a number in a message that an innocent edit changes.
_SHIFTING_NUMBER = re.compile(
    r"(?<=\bline) \d+"  # first defined on line 12
    r"|(?<=\()\d+(?= > \d+|/\d+\))"  # line too long (130 > 120), or (130/120)
    r"|(?<=length of )\d+"  # this line has a length of 130
)
_LONGEST_LINE = 1000


def lint_findings(output: str) -> Counter[str]:
    """Count the findings and crashes in a linter's output.

    The result is empty unless at least one finding names a file, since other output cannot be compared.
    """
    lines = _own_lines(output)
    findings = Counter(_normalized(finding) for finding, _ in _findings_in_files(lines))
    if findings:
        findings.update(_crashes(lines))
    return findings


def findings_as_written(output: str) -> dict[str, list[str]]:
    """Return each place where one of the `lint_findings` occurs, as a line with the file, the line and the message."""
    places: dict[str, list[str]] = {}
    for finding, as_written in _findings_in_files(_own_lines(output)):
        places.setdefault(_normalized(finding), []).append(as_written)
    return places


def _own_lines(output: str) -> list[str]:
    """Return the linter's lines, without the source that it quotes."""
    return [line[:_LONGEST_LINE].rstrip() for line in output.split("\n") if not _QUOTED_CODE.match(line)]


def _normalized(finding: str) -> str:
    """Drop the numbers and the padding that differ from one run to the next."""
    return " ".join(_SHIFTING_NUMBER.sub("", finding).split())


def _findings_in_files(lines: list[str]) -> Iterator[tuple[str, str]]:
    """Yield each finding that names a file as one line, both without its line number and with it."""
    previous_line = ""
    current_file = ""
    for line in lines:
        location = _LOCATION.search(line)
        under_file = _UNDER_FILE.fullmatch(line)
        if location and _POINTER.match(line):
            yield f"{location[1]}: {previous_line}", f"{location[0]}: {previous_line}"
        elif location:
            yield _LOCATION.sub(r"\1", line), line
        elif current_file and under_file:
            yield f"{current_file}: {under_file[1]}", f"{current_file}:{line.strip()}"
        elif _UNFORMATTED.match(line):
            yield line, line
        elif re.fullmatch(_FILE, line):
            current_file = line
        previous_line = line


def _crashes(lines: list[str]) -> Iterator[str]:
    """Yield each line that reports an error, and is neither a finding in a file nor a total."""
    for line, next_line in zip(lines, [*lines[1:], ""], strict=True):
        if not _CRASH.match(line):
            continue
        has_location = _LOCATION.search(line) or _POINTER.match(next_line)
        if not has_location and not _TOTALS.search(line):
            yield line.strip()
