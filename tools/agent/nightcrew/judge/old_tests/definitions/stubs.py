"""This module puts stubs in the place of some tests of a file, so that the others can run without them.

What only those tests used goes too. It may name something that the code no longer has, and Go refuses an unused import.
"""

import re
from collections import Counter
from collections.abc import Iterable

from nightcrew.judge.old_tests.definitions.definition import Definition
from nightcrew.judge.old_tests.definitions.read import code_file
from nightcrew.judge.old_tests.definitions.words import is_comment, is_string
from nightcrew.judge.source import CodeFile

_NAME = re.compile(r"[\w$]+")
# This matches a declaration in the first column, with its decorators and all lines up to the next one.
_DECLARATION = re.compile(
    r"(?m)^(?:@.*\n)*"
    r"(?:(?:async )?(?:def|class|func|function|var|const|let|type) +(?P<named>\w+)|(?P<assigned>\w+) *(?::.*)?=)"
    r".*(?:\n+[ \t)\]}].*)*"
)
# Each of these captures a list of imported names, and each name in such a list ends its item: `a, b as c`.
_IMPORT_LISTS = (
    re.compile(r"(?m)^from \S+ import \((?P<names>[^)]*)\)"),
    re.compile(r"(?m)^(?:from \S+ )?import (?P<names>(?!.* from\b)[\w., ]+)$"),
    re.compile(r"(?m)^import (?:type )?(?:\w+, *)?\{(?P<names>[^{}]*)\}\s*from.*"),
    re.compile(r"(?m)^import (?P<names>(?:\* as )?\w+) from.*"),
    re.compile(r"(?m)^(?:const|let|var) \{(?P<names>[^{}]*)\} *= *require\(.*\);?$"),
    re.compile(r"(?m)^[ \t]*use [\w:]+::\{(?P<names>[^{}]*)\};"),
    re.compile(r"(?m)^[ \t]*use (?P<names>[\w: ]+);"),
    re.compile(r"(?m)^import .* show (?P<names>[\w, ]+);"),
)
_GO_IMPORTS = re.compile(r"(?m)^import (?:\([^)]*\)|.*)")
_GO_IMPORT = re.compile(r'(?:(?!import\b)\b(\w+) +)?("(?:[^"\n]*?/)??(?:go-)?(\w+)(?:[./]v\d+)?")')
_DART_IMPORT = re.compile(r"(?m)^import ['\"].*;$")
_MOST_ROUNDS = 5


def with_stubs(path: str, content: bytes, definitions: Iterable[Definition], new_content: bytes) -> bytes:
    """Return an old test file with stubs for some of its tests. `new_content` is the file as the change left it."""
    original = code_file(path, content)
    if original is None:
        return content
    text = _replaced(original.text, [(*definition.span, definition.stub) for definition in definitions])
    new_text = new_content.decode(errors="surrogateescape").replace("\r\n", "\n")
    uses_before = Counter(_NAME.findall(_bare(original)))
    for _ in range(_MOST_ROUNDS):
        # A helper that goes may have been the last to use another, or an import.
        file = CodeFile(path, text, frozenset(), original.lexer)
        edits = _unused_imports_and_helpers(file, uses_before, new_text)
        if not edits:
            break
        text = _replaced(text, edits)
    return text.encode(errors="surrogateescape")


def _unused_imports_and_helpers(file: CodeFile, uses_before: Counter[str], new_text: str) -> list[tuple[int, int, str]]:
    """Return the edits that remove what has lost its last use. What the change left as it was can stay."""
    bare = _bare(file)
    uses = Counter(_NAME.findall(bare))
    edits = []
    for found in _DECLARATION.finditer(bare):
        name = found["named"] or found["assigned"]
        if _is_last_mention(name, uses, uses_before) and file.text[found.start() : found.end()] not in new_text:
            edits.append((found.start(), found.end(), ""))
    if file.path.endswith(".go"):
        return edits + _blank_go_imports(file.text, {name for name in uses_before if not uses[name]}, uses)
    for pattern in _IMPORT_LISTS:
        for found in pattern.finditer(bare):
            items = [item.strip() for item in found["names"].split(",") if _NAME.search(item)]
            needed = [item for item in items if not _is_last_mention(_NAME.findall(item)[-1], uses, uses_before)]
            if needed != items:
                edits.append((*found.span("names"), ", ".join(needed)) if needed else (*found.span(), ""))
    if file.path.endswith(".dart") and not edits:
        # Dart imports a whole library, so the only sign is that the change no longer does.
        dropped = [found for found in _DART_IMPORT.finditer(file.text) if " show " not in found[0]]
        edits += [(*found.span(), "") for found in dropped if found[0] not in new_text and new_text]
    return edits


def _is_last_mention(name: str, uses: Counter[str], uses_before: Counter[str]) -> bool:
    """Return whether a name was used, and now stands only where it is declared or imported."""
    return uses[name] == 1 and uses_before[name] > 1


def _blank_go_imports(text: str, unused: set[str], uses: Counter[str]) -> list[tuple[int, int, str]]:
    """Return the edits that give the name `_` to each import that is not used, which Go then accepts."""
    edits = []
    for block in _GO_IMPORTS.finditer(text):
        for found in _GO_IMPORT.finditer(text, *block.span()):
            alias, quoted_path, package = found.groups()
            if alias != "_" and (uses[alias] == 1 if alias else package in unused):
                edits.append((*found.span(), f"_ {quoted_path}"))
    return edits


def _bare(file: CodeFile) -> str:
    """Return a file's text with spaces for its comments and strings, so that each place stays where it is."""
    pieces = []
    for kind, text, _, _ in file.tokens:
        if is_string(kind) or is_comment(kind):
            # The line break after a comment is kept. Those in a string go, lest a line of it look like code.
            kept = "\n" if is_comment(kind) and text.endswith("\n") else ""
            pieces.append(kept.rjust(len(text)))
        else:
            pieces.append(text)
    return "".join(pieces)[: len(file.text)]


def _replaced(text: str, edits: Iterable[tuple[int, int, str]]) -> str:
    """Return the text with each span replaced. An edit that overlaps an earlier one is left out."""
    pieces = []
    place = 0
    for start, end, replacement in sorted(edits):
        if start >= place:
            pieces += [text[place:start], replacement]
            place = end
    return "".join([*pieces, text[place:]])
