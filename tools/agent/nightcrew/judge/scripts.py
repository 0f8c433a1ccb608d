"""The scripts that a shell command runs."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress

_INTERPRETER = re.compile(r"(?:ba|z|da)?sh|python[\d.]*|node|deno|bun|tsx|ts-node|ruby|perl|php|dart|source|\.")
_PREFIX = re.compile(r"\w+=.*|env|exec|time|nice|timeout|\d+[smh]?|uv|poetry|npx|run|if|then|else|do|!|\{", re.S)


def scripts_run_by(command: str, folder: str) -> set[str]:
    """Paths from the repository's root. A file that is only an argument, as in `cp app.py /srv`, is no script."""
    found: set[str] = set()
    for words in _simple_commands(command):
        while words and _PREFIX.fullmatch(words[0]):
            words.pop(0)
        program, *arguments = words or [""]
        first = next((word for word in arguments if not word.startswith("-") and word != "run"), "")
        options = set(arguments[: arguments.index(first)] if first else ())
        if program == "cd":
            folder = posixpath.join(folder, first)
        elif not _INTERPRETER.fullmatch(posixpath.basename(program)):
            found |= {posixpath.join(folder, program)} if "/" in program else set()
        elif program.endswith("sh") and any(re.fullmatch("-[a-z]*c", option) for option in options):
            found |= scripts_run_by(first, folder)
        elif program.endswith("sh") or (re.search(r"[./]", first) and not options & {"-c", "-m", "-e", "--test"}):
            found |= {posixpath.join(folder, first)} if first else set()
    return {path for path in map(posixpath.normpath, found) if not path.startswith(("/", "../")) and path != "."}


def _simple_commands(command: str) -> Iterator[list[str]]:
    text = command.replace("\\\n", " ").replace("\n", " ; ")
    lexer = shlex.shlex(text, posix=True, punctuation_chars=";&|()")
    lexer.whitespace_split, lexer.commenters = True, ""
    words: list[str] = []
    # The shell will complain of an unclosed quote itself.
    with suppress(ValueError):
        for word in lexer:
            if word and not word.strip(";&|()"):
                yield words
                words = []
            else:
                words.append(word)
    yield words
