"""This module finds the examples in a text, such as a docstring, a README or a comment."""

import posixpath
import re

_DOCUMENT_ENDINGS = (".md", ".markdown", ".rst", ".txt", ".doctest")
# An example starts with Python's prompt, and ends at a blank line or at the end of a code block.
_PROMPTED = re.compile(r"(?m)^[ \t]*>>>.*(?:\n(?![ \t]*(?:```|~~~|>>>))[ \t]*\S.*)*")
_FENCE = re.compile(r"\s*(?:```|~~~)+(.*)")
# A code block is Rust to rustdoc if its opening fence has no other words than these.
_RUST_LABELS = re.compile(r"(?:rust|ignore|no_run|should_panic|compile_fail|edition\d+|E\d+|[\s,])*")


def is_document(path: str) -> bool:
    """Return whether a file is of a kind that is prose, and may hold examples."""
    return posixpath.splitext(path)[1].lower() in _DOCUMENT_ENDINGS


def examples_in_document(content: bytes) -> list[str]:
    """Return the examples that Python's doctest or rustdoc would run in a document."""
    text = content.decode("utf-8-sig", errors="replace")
    return python_examples(text) + rust_examples(text.splitlines(), needs_label=True)


def python_examples(text: str) -> list[str]:
    """Return each example that starts with `>>>`, together with its expected output, and without its indentation."""
    examples = []
    for example in _PROMPTED.findall(text.replace("\r\n", "\n")):
        indentation = example.index(">>>")
        examples.append("\n".join(line[indentation:].rstrip() for line in example.split("\n")))
    return examples


def rust_examples(lines: list[str], *, needs_label: bool = False) -> list[str]:
    """Return each block of Rust, with its opening fence. In a comment, a block with no label is Rust too."""
    examples = []
    block: list[str] = []
    for line in lines:
        fence = _FENCE.match(line)
        if block and fence:
            label = block[0]
            if _RUST_LABELS.fullmatch(label) and (label or not needs_label):
                examples.append("\n".join(block))
            block = []
        elif block:
            block.append(line.strip())
        elif fence:
            block = [fence[1].strip()]
    return examples
